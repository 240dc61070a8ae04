"""Decides which arms beat the baseline and the placebo by more than chance."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from rotgauge.diagnosis.statistics import p_better

ALPHA = 0.05
"""The significance level, for all arms together."""


class Count(Struct, frozen=True):
    """The good replies among an arm's samples."""

    passed: int = 0
    samples: int = 0

    @property
    def rate(self) -> float:
        return self.passed / self.samples if self.samples else 0.0


def chance(better: Count, worse: Count) -> float:
    """The p-value for `better` beating `worse`, by Fisher's exact test, one-sided."""
    return p_better(better.passed, better.samples, worse.passed, worse.samples)


def leaves_room(baseline: Count, samples: int) -> bool:
    """Whether an arm that never failed would be significantly better than this baseline."""
    return chance(Count(samples, samples), baseline) <= ALPHA


def fewest_samples(arms: int, rate: float = 0.0) -> int:
    """How many samples it takes for a perfect arm to be significant, if the baseline passes at `rate`."""
    sizes: tuple[int, ...] = (*range(1, 10), *range(10, 200, 10), *range(200, 1001, 200))
    enough = (n for n in sizes if chance(Count(n, n), Count(round(rate * n), n)) <= ALPHA / max(arms, 1))
    return next(enough, sizes[-1])


def adjusted(changes: Mapping[str, Count], baseline: Count, placebo: Count) -> dict[str, float]:
    """Each arm's larger p-value of the two, after Holm's correction for the number of arms."""
    raw = {name: max(chance(count, baseline), chance(count, placebo)) for name, count in changes.items()}
    result, floor = {}, 0.0
    for rank, name in enumerate(sorted(raw, key=raw.__getitem__)):
        result[name] = floor = min(1.0, max(floor, raw[name] * (len(raw) - rank)))
    return result


def chosen(working: Sequence[str], counts: Mapping[str, Count]) -> list[str]:
    """The first of `working`, which is the smallest, and each later one that does clearly better than all so far."""
    names: list[str] = []
    for name in working:
        if all(chance(counts[name], counts[other]) <= ALPHA / len(working) for other in names):
            names.append(name)
    return names
