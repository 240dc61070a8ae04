"""What a few samples can show. Both methods hold at 0 of 10 and 10 of 10, where the normal approximation does not."""

from math import comb, sqrt
from statistics import NormalDist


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
