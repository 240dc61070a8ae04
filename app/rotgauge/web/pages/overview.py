"""The overview: agents and conversations, worst first.

Its totals count the latest 20,000 conversations, and matches up to 10,000. An agent's card shows the most harmed of its
latest 25 conversations at its worst severity.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import Capture
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.links import Links

if TYPE_CHECKING:
    from rotgauge.store import ConversationCount, Summary

_MOST_CHOICES = 200


class Agent(Struct):
    """One agent's totals."""

    name: str
    severity: Severity | None
    conversations: int = 0
    troubled: int = 0
    """Its conversations with a warning or an error."""
    turns: int = 0


class Overview(Struct, frozen=True, kw_only=True):
    """The data for the overview page."""

    counts: "Sequence[ConversationCount]"
    window: int
    """The most conversations that `counts` covers."""
    agents: "Sequence[tuple[Agent, Summary]]"
    """The worst few, each with its worst conversation."""
    conversations: "Sequence[Summary]"
    diagnoses: Mapping[str, Diagnosis]
    """By conversation. One that is not ready is absent, and the page asks again at once."""
    query: Mapping[str, str]
    first: int
    """How many matches come before this page."""
    page: int
    pages: int
    has_next: bool
    matches: int
    is_counted: bool
    """False if there are more matches than `matches`."""
    base_url: str
    capture: Capture
    now: float


def agents_of(counts: "Sequence[ConversationCount]") -> list[Agent]:
    """Sums the counts for each agent, keeping their worst-first order."""
    agents: dict[str, Agent] = {}
    for count in counts:
        agent = agents.setdefault(count.agent, Agent(count.agent, count.severity))
        agent.conversations += count.conversations
        agent.turns += count.turns
        if count.severity in (Severity.WARNING, Severity.ERROR):
            agent.troubled += count.conversations
    return list(agents.values())


def overview_page(view: Overview, links: Links) -> str:
    agents = agents_of(view.counts)
    models = list(dict.fromkeys(count.model for count in view.counts))
    shown = [*view.conversations, *(worst for _, worst in view.agents)]
    return render(
        "overview.html",
        links,
        section="overview",
        view=view,
        everyone=agents,
        agent_names=sorted(agent.name for agent in agents[:_MOST_CHOICES]),
        model_names=sorted(models[:_MOST_CHOICES]),
        codes=sorted(Code),
        filters={name: value for name, value in view.query.items() if name not in ("next", "page")},
        pending=any(summary.id not in view.diagnoses for summary in shown),
    )
