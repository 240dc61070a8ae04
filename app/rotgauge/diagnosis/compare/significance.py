"""Tells a real change in a pass rate from noise. The unit is the conversation, since its turns are correlated.

A change counts if its 95% interval leaves out zero, and an exact test on whole conversations agrees, at a level that is
divided among all the rates that are compared.

The interval is Newcombe's, widened for correlated turns. The test is Fisher's, at 5% with Tarone's correction.
"""

from collections.abc import Sequence
from enum import StrEnum
from math import comb

from rotgauge.diagnosis.statistics import difference, p_better, share_kept
from rotgauge.model.diagnosis import Estimate

LEVEL = 0.05
"""The chance that any rate is called worse when none is."""
_PRIOR_CONVERSATIONS = 2

Sample = Sequence[tuple[int, int]]
"""The passes and the tests of each conversation."""


class Change(StrEnum):
    """How a rate moved from the first side to the second."""

    WORSE = "worse"
    BETTER = "better"
    UNCLEAR = "unclear"  # the difference could be noise
    TOO_FEW = "too-few"  # with so few conversations, even the largest difference could be noise
    ONE_SIDED = "one-sided"  # only one side tested it


class RateOnBothSides:
    """One pass rate on both sides."""

    def __init__(self, before: Sample, after: Sample) -> None:
        self._sides = before, after
        self._conversations = len(before) + len(after)
        self.difference: Estimate | None = None
        """After less before."""
        if before and after:
            correlation = _correlation(before, after)
            self.difference = difference(_rate(after, correlation), _rate(before, correlation))
            mean = sum(passed / tests for passed, tests in (*before, *after)) / self._conversations
            self._good = [sum(passed / tests >= mean - 1e-9 for passed, tests in side) for side in self._sides]

    def smallest_p(self) -> float:
        """The least that the exact test could give, however these conversations were dealt to the sides."""
        if self.difference is None:
            return 1.0
        good, total = sum(self._good), self._conversations
        sizes = [len(side) for side in self._sides]
        ways = [comb(good, size) if good >= size else comb(total - good, size - good) for size in sizes]
        return min(ways) / comb(total, sizes[0])

    def change(self, level: float) -> Change:
        """Fisher's exact test asks whether the conversations that did better than the mean gather on one side."""
        if self.difference is None:
            return Change.ONE_SIDED
        before, after = ((good, len(side)) for good, side in zip(self._good, self._sides, strict=True))
        if 1 / comb(self._conversations, before[1]) >= level:
            return Change.TOO_FEW
        if self.difference.high < 0 and p_better(*before, *after) < level:
            return Change.WORSE
        if self.difference.low > 0 and p_better(*after, *before) < level:
            return Change.BETTER
        return Change.UNCLEAR


def level_for(contrasts: Sequence[RateOnBothSides]) -> float:
    """Tarone's correction: as Bonferroni's, but a rate that could never reach the level takes no share of it."""
    smallest = [contrast.smallest_p() for contrast in contrasts]
    shares = 1
    while sum(p < LEVEL / shares for p in smallest) > shares:
        shares += 1
    return LEVEL / shares


def _rate(sample: Sample, correlation: float) -> Estimate:
    tests = sum(tests for _, tests in sample)
    pairs = sum(tests * (tests - 1) for _, tests in sample)
    return share_kept(sum(passed for passed, _ in sample), tests, tests + round(correlation * pairs))


def _correlation(*sides: Sample) -> float:
    """How alike two tests of one conversation are, from 0 to 1. With little to show it, it is taken to be near 1."""
    observed = possible = 0.0
    passing = failing = 0
    for side in sides:
        rate = sum(passed for passed, _ in side) / sum(tests for _, tests in side)
        for passed, tests in side:
            if tests > 1 and 0 < rate < 1:
                observed += (passed - tests * rate) ** 2 - tests * rate * (1 - rate)
                possible += tests * (tests - 1) * rate * (1 - rate)
                passing, failing = passing + (passed > 0), failing + (passed < tests)
    evidence = max(min(passing, failing) - len(sides), 0)
    estimate = min(max(observed / possible, 0), 1) if possible else 1
    return (estimate * evidence + _PRIOR_CONVERSATIONS) / (evidence + _PRIOR_CONVERSATIONS)
