"""Finds the knee: the context size at which adherence falls under 85% of that in the shortest context."""

from collections.abc import Sequence
from enum import StrEnum
from math import sqrt
from typing import NamedTuple

from rotgauge.experiments import interval, p_better

KEPT_SHARE = 0.85
CHANCE = 0.05
FAILING = 0.5


class ProbeConclusion(StrEnum):
    """The `verdict` field of the report."""

    DILUTION = "dilution"
    FAILS_WHEN_SHORT = "fails-when-short"
    HOLDS = "holds"


class Point(NamedTuple):
    """How many replies kept the rule at one size."""

    tokens: int
    passed: int
    samples: int

    @property
    def rate(self) -> float:
        return self.passed / self.samples


class Knee(NamedTuple):
    """The largest usable size, and the size at which the rule fails."""

    verdict: ProbeConclusion
    usable: int | None
    """None where the rule fails when short."""
    fails_at: int | None = None
    """The next size that was measured."""


def find_knee(points: Sequence[Point]) -> Knee:
    """`points` rise in size, and the first is the short context.

    One unlucky size must not decide, so neighbours that differ by no more than chance are read as one level.
    """
    short = points[0]
    if short.rate < FAILING:
        return Knee(ProbeConclusion.FAILS_WHEN_SHORT, None)
    levels = _levels(points)
    top = pooled(levels[0])
    fallen = next((level[0] for level in levels if is_below(pooled(level), top)), None)
    if fallen is None:
        # Length changes nothing, but a rule that is often broken at every size does not hold.
        if short.rate < KEPT_SHARE and interval(top.passed, top.samples)[1] < KEPT_SHARE:
            return Knee(ProbeConclusion.FAILS_WHEN_SHORT, None)
        # A dip at the largest sizes proves no fall, but no larger size vouches for them.
        return Knee(ProbeConclusion.HOLDS, points[_start_of_slope(points, len(points)) - 1].tokens)
    first = _start_of_slope(points, points.index(fallen))
    return Knee(ProbeConclusion.DILUTION, points[first - 1].tokens, points[first].tokens)


def _start_of_slope(points: Sequence[Point], first: int) -> int:
    """Low sizes that lead steadily down into a fall are more likely its start than bad luck."""
    while is_below(points[first - 1], points[0]) and (
        first == len(points) or points[first - 1].rate > points[first].rate
    ):
        first -= 1
    return first


def is_below(point: Point, reference: Point) -> bool:
    """Whether a pass rate is under 85% of the reference's. It uses integers, so that exactly 85% is not below."""
    return 100 * point.passed * reference.samples < round(100 * KEPT_SHARE) * reference.passed * point.samples


def pooled(points: Sequence[Point]) -> Point:
    return Point(points[0].tokens, sum(point.passed for point in points), sum(point.samples for point in points))


def chance_of_fall(before: Point, after: Point) -> float:
    """The p-value for `after` having a lower pass rate than `before`."""
    return p_better(before.passed, before.samples, after.passed, after.samples)


def _levels(points: Sequence[Point]) -> list[list[Point]]:
    """Runs of sizes that differ from their neighbours. The most alike neighbours are joined first."""
    levels = [[point] for point in points]
    while len(levels) > 1:
        totals = [pooled(level) for level in levels]
        doubts = [_doubt(totals[n], totals[n + 1], len(points) - 1) for n in range(len(totals) - 1)]
        place = doubts.index(max(doubts))
        if doubts[place] <= CHANCE:
            break
        levels[place : place + 2] = [levels[place] + levels[place + 1]]
    return levels


def _doubt(before: Point, after: Point, places: int) -> float:
    low, high = sorted((before, after), key=lambda point: point.rate)
    # With two or three samples no test can pass, yet a fall to under half is the finding that was asked for.
    if low.rate < high.rate / 2:
        return 0.0
    # Each pair of sizes is a chance to be wrong, though less than a whole one, since the pairs share samples.
    return chance_of_fall(high, low) * sqrt(places)
