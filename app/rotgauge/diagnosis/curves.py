"""Statistics on one rule's verdicts by context size: whether breaks grow with it, and from where."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import median_high

from rotgauge.diagnosis.causes import CAUSES, CauseRole
from rotgauge.diagnosis.timeline import RuleTest
from rotgauge.model.diagnosis import Band
from rotgauge.model.findings import Code

SHORT = 1000
"""Tokens. No model loses a rule to length below this."""
_SEPARATION = 0.7
"""The share of pairs of a broken and a kept reply in which the broken one had the larger context. Chance gives 0.5."""
_GROWTH = 1.5
_GROWTH_TOKENS = 2000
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


def grows_with_size(tests: Sequence[RuleTest]) -> bool:
    """Whether the rule is broken in clearly larger contexts than those in which it is kept."""
    kept = sorted(test.size for test in tests if test.kept)
    broken = [test.size for test in tests if not test.kept]
    if not kept or not broken or median_high(broken) < SHORT:
        return False
    larger = sum(bisect_left(kept, size) + bisect_right(kept, size) for size in broken) / 2
    if larger < _SEPARATION * len(kept) * len(broken):
        return False
    if max(broken) >= min(kept[0] * _GROWTH, kept[0] + _GROWTH_TOKENS):
        return True
    shortest = next(test for test in tests if test.kept and test.size == kept[0])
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
