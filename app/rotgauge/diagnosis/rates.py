"""Shares of rules kept, with their 95% intervals."""

from math import hypot, sqrt

from rotgauge.model.comparison import Estimate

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
