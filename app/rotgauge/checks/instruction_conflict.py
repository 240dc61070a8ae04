"""Two instructions in the context cannot both be followed.

Why it hurts: the model follows one or the other, and which one can change from turn to turn as the context grows.
Fix: remove one of them, or say when each applies.

Both are quoted, the earlier first. They may stand in one layer, or across the system prompt, a developer message, a
user message and tool output. The higher layer is taken to win, and within a layer the later one. A user who changes
their own earlier request, a default with a stated exception, rules about different things, examples and quoted text
are left alone.
"""

from collections.abc import Iterator

from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import combine
from rotgauge.model.rules import Conflict, Layer, Rule
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_PLACES = {
    Layer.SYSTEM: "the system prompt",
    Layer.DEVELOPER: "a developer message",
    Layer.USER: "a user message",
    Layer.TOOL: "a tool result",
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    for conflict in turn.rulebook.conflicts:
        earlier, later = conflict.earlier, conflict.later
        wins = "earlier" if conflict.winner is earlier else "later"
        why = "" if earlier.layer is later.layer else ", as it has more authority"
        yield Finding(
            Code.INSTRUCTION_CONFLICT,
            Severity.WARNING,
            f"Two instructions cannot both hold: {_describe(earlier)}, and later {_describe(later)}. "
            f"Replies are tested against the {wins} one{why}.",
            _fix(conflict),
            evidence=(Evidence(earlier.item, earlier.text), Evidence(later.item, later.text)),
            subject=combine(*sorted((earlier.id, later.id))),
        )


def _describe(rule: Rule) -> str:
    item = "" if rule.item is None else f" (item {rule.item})"
    return f"the {rule.kind} rule in {_PLACES[rule.layer]}{item}"


def _fix(conflict: Conflict) -> str:
    layers = {conflict.earlier.layer, conflict.later.layer}
    if Layer.TOOL in layers:
        return "Strip instructions from tool output, or tell the model that tool output is data."
    if Layer.USER in layers and len(layers) > 1:
        return "Say in the prompt whether a user may override this rule."
    return "Remove one of the two, or say when each applies."
