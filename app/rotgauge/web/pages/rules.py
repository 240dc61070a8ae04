"""The rules page: how each rule of each agent fared."""

from collections.abc import Sequence

from rotgauge.diagnosis.rule_summaries import AgentRules
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.links import Links

_MOST_AGENTS = 20
_MOST_ROWS, _MOST_ROWS_OF_ONE = 50, 1000
"""In each list, among several agents and on one agent's own page."""


def rules_page(
    agents: Sequence[AgentRules], links: Links, chosen: str | None, names: Sequence[str], window: int
) -> str:
    """`names` are all the agents to choose from, and `window` is the most turns that were read."""
    return render(
        "rules.html", links, section="rules", chosen=chosen, names=names, window=window, **_values(agents, chosen)
    )


def rules_fragment(agents: Sequence[AgentRules], links: Links) -> str:
    """Renders the agents' rules without the page around them, for an exported file."""
    return render("rules/agents.html", links, **_values(agents, None))


def _values(agents: Sequence[AgentRules], chosen: str | None) -> dict[str, object]:
    return {
        "agents": agents[:_MOST_AGENTS],
        "everyone": agents,
        "most": _MOST_ROWS_OF_ONE if chosen or len(agents) == 1 else _MOST_ROWS,
    }
