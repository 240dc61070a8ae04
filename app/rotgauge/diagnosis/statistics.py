"""Confidence intervals and significance tests for pass rates."""

from math import comb, hypot, sqrt
from statistics import NormalDist

from rotgauge.model.diagnosis import Estimate

_Z = 1.96


def share_kept(kept: int, tested: int, squares: int) -> Estimate:
    """Wilson's interval. `squares` is the sum of the square of each conversation's number of tests.

    A model that has lost a rule breaks it on every turn, so the sample's size is Kish's count of conversations.
    """
    rate, size = kept / tested, tested**2 / squares
    weight = _Z**2 / size
    middle = (rate + weight / 2) / (1 + weight)
    reach = _Z * sqrt((rate * (1 - rate) + weight / 4) / size) / (1 + weight)
    return _rounded(rate, max(middle - reach, 0.0), min(middle + reach, 1.0))


def difference(one: Estimate, other: Estimate) -> Estimate:
    """The first less the second, with Newcombe's interval."""
    gap = one.value - other.value
    below = hypot(one.value - one.low, other.high - other.value)
    above = hypot(one.high - one.value, other.value - other.low)
    return _rounded(gap, gap - below, gap + above)


def _rounded(*figures: float) -> Estimate:
    return Estimate(*(round(figure, 4) for figure in figures))


def interval(passed: int, samples: int, confidence: float = 0.95) -> tuple[float, float]:
    """Wilson's score interval for the share that passes."""
    if not samples:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (passed + z * z / 2) / (samples + z * z)
    reach = z * sqrt(passed * (samples - passed) / samples + z * z / 4) / (samples + z * z)
    return (centre - reach if passed else 0.0), (centre + reach if passed < samples else 1.0)


def p_better(passed: int, samples: int, other_passed: int, other_samples: int) -> float:
    """The chance that the first leads by this much or more if both are alike: Fisher's exact test, one-sided."""
    total = passed + other_passed
    ways = sum(comb(samples, own) * comb(other_samples, total - own) for own in range(passed, min(samples, total) + 1))
    return ways / comb(samples + other_samples, total)
