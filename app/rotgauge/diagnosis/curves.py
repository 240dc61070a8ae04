"""Statistics on one rule's verdicts by context size: whether breaks grow with it, and from where.

Breaks are gradual if they came in larger contexts than the kept replies, the context grew, and one of three signs rules
out chance: a jump (every break is in a clearly larger context than any that kept the rule), a lost rule (the tests end
in a long run of mostly breaks), or a significant trend.

Rules about actions have few occasions, so those that once held are also read together.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from statistics import median_high

from rotgauge.diagnosis.causes import CAUSES, CauseRole
from rotgauge.diagnosis.change_point import Series, is_rise
from rotgauge.diagnosis.timeline import RuleTest
from rotgauge.model.diagnosis import Band, Shape
from rotgauge.model.findings import Code
from rotgauge.model.turn import CLEARLY_LARGER

SHORT = 1000
"""Tokens. No model loses a rule to length below this."""
_SEPARATION = 0.7
"""The share of pairs of a broken and a kept reply in which the broken one had the larger context. Chance gives 0.5."""
_GROWTH_TOKENS = 2000
_FEWEST_BREAKS, _ENOUGH_BREAKS = 2, 6
"""Of a run of breaks that shows a lost rule. Between the two, it needs a fifth of the rule's tests."""
_MOSTLY = 2 / 3
_BLOCK = 4
"""Consecutive tests that count as one, since a model copies its last replies."""
_BAND_WIDTH = 1.5
_MOST_BANDS = 8


def unaided(tests: Sequence[RuleTest]) -> list[RuleTest]:
    """Leaves out replies that kept the rule after a reminder, since they say nothing about length.

    If only reminded replies kept the rule, all are returned.
    """
    if not any(test.kept and not test.reminded for test in tests):
        return list(tests)
    return [test for test in tests if not (test.kept and test.reminded)]


def turning_point(tests: Sequence[RuleTest]) -> int:
    """Finds the break that best separates kept replies from broken ones, so that one early slip is not the onset."""
    best, fewest, wrong = -1, len(tests) + 1, sum(test.kept for test in tests)
    for index, test in enumerate(tests):
        if not test.kept and wrong < fewest:
            best, fewest = index, wrong
        wrong += -1 if test.kept else 1
    return best


def shape_of(tests: Sequence[RuleTest], comparisons: int = 1, largest_clean: int = 0, other_slips: int = 0) -> Shape:
    """`GRADUAL` if the verdicts blame length, `FLAT` if they clear it, and `UNKNOWN` if they are too few for either.

    `tests` hold a break, and are in the order of their turns or sizes. `comparisons` counts the rules that are examined
    in this way. `largest_clean` is the largest context in which a reply before the breaks kept every rule.
    `other_slips` counts the runs of breaks of the conversation's other rules.
    """
    kept = sorted(test.size for test in tests if test.kept)
    broken = sorted(test.size for test in tests if not test.kept)
    if median_high(broken) < SHORT:
        return Shape.FLAT
    if not kept:
        shortest = min(tests, key=lambda test: test.size)
        was_short = not any(CAUSES[code].role is CauseRole.SIZE for code in shortest.codes)
        return Shape.FLAT if broken[0] < SHORT or (was_short and len(broken) > 1) else Shape.UNKNOWN
    larger = sum(bisect_left(kept, size) + bisect_right(kept, size) for size in broken) / 2
    is_separate = larger >= _SEPARATION * len(kept) * len(broken)
    is_jump = broken[0] >= max(kept[-1], largest_clean) * CLEARLY_LARGER
    # The more often a model slips anyway, the likelier it is that some slip lasts to the end by chance.
    is_fall = is_lost(tests, min(other_slips + slips(tests[: turning_point(tests)]), _ENOUGH_BREAKS))
    if is_separate and has_grown(tests) and (is_jump or is_fall or _is_trend(tests, comparisons)):
        return Shape.GRADUAL
    kept_beyond = len(kept) - bisect_left(kept, broken[-1])
    return Shape.FLAT if kept_beyond >= _FEWEST_BREAKS or (not is_separate and len(tests) > 2) else Shape.UNKNOWN


def slips(tests: Sequence[RuleTest]) -> int:
    """Counts the runs of breaks."""
    return sum(not kept for kept, _ in groupby(test.kept for test in tests))


def is_lost(tests: Sequence[RuleTest], more_breaks: int = 0) -> bool:
    """Whether the tests end in a run of mostly breaks that is too long for a passing slip."""
    last = tests[turning_point(tests) :]
    breaks = sum(not test.kept for test in last)
    fewest = max(min(len(tests) // 5, _ENOUGH_BREAKS), _FEWEST_BREAKS) + more_breaks
    return breaks >= max(fewest, len(last) * _MOSTLY)


def _is_trend(tests: Sequence[RuleTest], comparisons: int) -> bool:
    places = sorted(range(len(tests)), key=lambda place: tests[place].size)
    sizes, broken = [tests[place].size for place in places], [not tests[place].kept for place in places]
    return is_rise(Series(sizes, broken, [place // _BLOCK for place in places]).scores(), comparisons)


def has_grown(tests: Sequence[RuleTest]) -> bool:
    """Whether a break came in a context that had grown enough to matter."""
    shortest = min((test for test in tests if test.kept), key=lambda test: test.size)
    enough = min(shortest.size * CLEARLY_LARGER, shortest.size + _GROWTH_TOKENS)
    if any(test.size >= enough for test in tests if not test.kept):
        return True
    signs = {code for test in tests if not test.kept for code in test.codes} - shortest.codes
    # A broken rule raises the dilution warning by itself, so that one is no further sign.
    return any(CAUSES[code].role is CauseRole.SIZE and code is not Code.INSTRUCTION_DILUTION for code in signs)


def curve(tests: Sequence[RuleTest]) -> tuple[Band, ...]:
    """Groups the tests into bands of context size: first the plain replies, then the reminded ones."""
    ordered = sorted(tests, key=lambda test: test.size)
    if not ordered:
        return ()
    width = max(_BAND_WIDTH, (ordered[-1].size / max(ordered[0].size, 1)) ** (1 / (_MOST_BANDS - 1)))
    groups: list[list[RuleTest]] = []
    for test in ordered:
        if not groups or test.size > max(groups[-1][0].size, 1) * width:
            groups.append([])
        groups[-1].append(test)
    return tuple(
        Band(low=part[0].size, high=part[-1].size, kept=sum(t.kept for t in part), tested=len(part), reminded=reminded)
        for reminded in (False, True)
        for group in groups
        if (part := [test for test in group if test.reminded is reminded])
    )
