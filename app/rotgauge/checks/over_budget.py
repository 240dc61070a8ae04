"""The context is near or over the [usable budget](tokens.md), the size up to which the model still works well.

Over a budget that you configured or measured, or while [breaks are usual](diagnosis.md#a-slip-or-a-fall), it is a
warning. Otherwise it is `info`.

Why it matters: answers get worse long before the provider refuses a request.

Fix: trim old tool output, summarise the history, or start a fresh conversation for the next stage.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.slips import breaks_are_usual
from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Finding, Severity
from rotgauge.model.size import PARTS, Basis
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_BASES = {
    Basis.CONFIGURED: "as configured",
    Basis.MEASURED: "as measured",
    Basis.PUBLISHED: "from published results",
    Basis.GUESS: "a guess",
}
_FIX = "Trim old tool output, summarise the history, or start a fresh conversation for the next stage."


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    size, budget = _size(turn), turn.budget
    if size <= budget.usable * settings.checks.budget_near:
        return
    message = (
        f"The context has {size:,} tokens, {size / max(budget.usable, 1):.0%} of "
        f"the usable budget of {budget.usable:,} ({_BASES[budget.basis]})."
    )
    if not turn.partial:
        part = max(PARTS, key=lambda name: getattr(turn.tokens, name))
        message += f" Its largest part is {part.replace('_', ' ')}, with {getattr(turn.tokens, part):,}."
    if size > budget.usable:
        warn = breaks_are_usual(turn) or budget.basis in (Basis.CONFIGURED, Basis.MEASURED)
        yield Finding(Code.OVER_BUDGET, Severity.WARNING if warn else Severity.INFO, message, _FIX, subject="over")
        return
    if growth := _growth(turn):
        left = (budget.usable - size) // growth
        room = f"there is room for {counted(left, 'more turn')}" if left else "the next turn will be over it"
        message += f" At {counted(growth, 'token')} a turn, {room}."
    yield Finding(Code.OVER_BUDGET, Severity.INFO, message, _FIX, subject="near")


def _size(turn: Turn) -> int:
    if not turn.partial:
        return turn.tokens.estimated
    # Only the provider's count covers the history that it holds.
    reported = turn.tokens.reported or (turn.previous.reported if turn.previous else None)
    return max(turn.tokens.estimated, reported or 0)


def _growth(turn: Turn) -> int:
    """Tokens a turn, since the context last shrank."""
    sizes = (*turn.sizes, turn.tokens.estimated)
    first = last = len(sizes) - 1
    while first and sizes[first - 1] <= sizes[first]:
        first -= 1
    if first == 0 and turn.number == len(sizes) > 1 and turn.tokens.overhead > sizes[0]:
        first = 1  # a hidden prompt is counted from the second turn on, which is no growth
    return (sizes[last] - sizes[first]) // max(last - first, 1)
