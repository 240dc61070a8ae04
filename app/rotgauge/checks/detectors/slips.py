"""Tells a rare slip from breaks that have become usual. Only those are a reason to blame the size of the context."""

from rotgauge.model.conversation import RecentTests, RuleTally
from rotgauge.model.rules import Origin, Verdict
from rotgauge.model.turn import CLEARLY_LARGER, Turn

_RECENT = 5
_RARE = 10
"""A break is rare if the agent has kept the rule this many times as often."""


def breaks_are_usual(turn: Turn) -> bool:
    """Whether most of the latest tested replies, of those in contexts of about this size, broke a rule."""
    tests = recent_tests(turn)
    alike = [broke for size, broke in tests if size * CLEARLY_LARGER > tests[-1][0]]
    return 2 * sum(alike) > len(alike)


def recent_tests(turn: Turn) -> RecentTests:
    """The conversation's latest tests, with this turn's if its reply tested a rule of the user's."""
    tested = [r for r in turn.rulings if r.verdict is not Verdict.UNCHECKED and r.rule.origin is not Origin.CLIENT]
    tested = [ruling for ruling in tested if ruling.rule.id not in turn.muted_rules]
    if not tested:
        return turn.recent_tests
    broke = any(ruling.verdict is Verdict.BROKEN and _size_may_explain(ruling.rule.id, turn) for ruling in tested)
    return (*turn.recent_tests, (turn.tokens.size(turn.partial), broke))[-_RECENT:]


def _size_may_explain(rule: int, turn: Turn) -> bool:
    """False if the rule was broken in much shorter contexts without ever holding, or mostly holds in longer ones."""
    size = turn.tokens.size(turn.partial)
    own, pooled = turn.tallies.get(rule, RuleTally()), turn.pooled.get(rule, RuleTally())
    if own.shortest_broken is not None:
        return own.shortest_broken > (own.shortest_kept or size / CLEARLY_LARGER) or own.kept > own.broken
    # Other conversations speak only for a rule that this one tests for the first time.
    return bool(own.kept) or pooled.longest_kept < size or pooled.kept < _RARE * (pooled.broken + 1)
