"""Two instructions in the context cannot both be followed. The finding quotes both, the earlier first.

Why it matters: the model follows one or the other, and its choice can change as the context grows.

Fix: remove one of them, or say when each applies. [Rules](rules.md#which-rules-apply-to-a-reply) says which one
rotgauge goes on testing.

Not reported: a user who changes their own request, a default with a stated exception, rules about different things,
examples, quoted text, or a project's or client's rule that the user overrides. A user who asks for more or less detail
than the prompt's default gets only `info`.
"""

from collections.abc import Iterator

from rotgauge.model.action_rules import ACTION
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import combine
from rotgauge.model.rules import JUDGED, Conflict, Layer, Rule
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_PLACES = {
    Layer.SYSTEM: "the system prompt",
    Layer.DEVELOPER: "a developer message",
    Layer.USER: "a user message",
    Layer.TOOL: "a tool result",
}
_SUBJECTS = {
    "starts-with": "how the reply starts",
    "ends-with": "how the reply ends",
    "contains": "what the reply contains",
    "case": "the reply's letter case",
    "detail": "the reply's level of detail",
    "choice": "which answers are allowed",
    "wrapped": "what encloses the reply",
    "echo": "repeating the request",
    "tool": "which tools to call",
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    for conflict in turn.rulebook.conflicts:
        earlier, later = conflict.earlier, conflict.later
        yield Finding(
            Code.INSTRUCTION_CONFLICT,
            Severity.INFO if conflict.over_default else Severity.WARNING,
            _message(conflict),
            _fix(conflict),
            evidence=(Evidence(earlier.item, earlier.text), Evidence(later.item, later.text)),
            subject=combine(*sorted((earlier.id, later.id))),
        )


def _message(conflict: Conflict) -> str:
    earlier, later = conflict.earlier, conflict.later
    if (earlier.layer, earlier.item) == (later.layer, later.item):
        both = f"two instructions in {_place(earlier)}"
    else:
        both = f"an instruction in {_place(earlier)} and a later one in {_place(later)}"
    if earlier.kind == JUDGED:
        return f"The judge model finds that {both} cannot both be followed."
    if earlier.layer is later.layer:
        outcome = "The later one is taken to hold."
    else:
        outcome = f"The one in {_PLACES[conflict.winner.layer].replace('a ', 'the ', 1)} has more authority."
    return f"{both.capitalize()} {_quarrel(earlier.kind, later.kind)}. {outcome}"


def _place(rule: Rule) -> str:
    return _PLACES[rule.layer] + ("" if rule.item is None else f" (item {rule.item})")


def _quarrel(one: str, other: str) -> str:
    if one == other and one in ("stance", ACTION):
        return "require and forbid the same thing"
    if one == other == "setting":
        return "give one setting two values"
    subjects = dict.fromkeys(_SUBJECTS.get(kind, f"the reply's {kind.replace('-', ' ')}") for kind in (one, other))
    return f"disagree about {' and '.join(subjects)}"


def _fix(conflict: Conflict) -> str:
    layers = {conflict.earlier.layer, conflict.later.layer}
    if Layer.TOOL in layers:
        return "Strip instructions from tool output, or tell the model that tool output is data."
    if Layer.USER in layers and len(layers) > 1:
        return "Say in the prompt whether a user may override this rule."
    return "Remove one of the two, or say when each applies."
