"""Tests whether breaks grow with the size of the context, and finds the size at which they begin."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import accumulate, compress
from math import hypot, log
from statistics import NormalDist, fmean

_ALPHA = 0.025
"""The chance of claiming a fall where there is none, for all the rules together. It is half of the 5% aimed at, since
the test is approximate."""
_DEVIANCE = 7.35
"""The 95% point of the likelihood ratio for the place of a change (Siegmund, 1988)."""


class Series:
    """Verdicts in the order of their contexts' sizes.

    Verdicts of one cluster, such as a conversation, may depend on each other. Those of different clusters must not.
    """

    def __init__(self, sizes: Sequence[int], broken: Sequence[bool], clusters: Sequence[Hashable]) -> None:
        self.sizes, self.broken, self.clusters = sizes, broken, clusters
        self._breaks_before = list(accumulate(broken, initial=0))

    def breaks(self, start: int = 0, end: int | None = None) -> int:
        return self._breaks_before[-1 if end is None else end] - self._breaks_before[start]

    def scores(self) -> dict[Hashable, float]:
        """Each cluster's part of the covariance of size and breaks. Sizes count by rank, so no outlier decides."""
        count, sizes = len(self.sizes), self.sizes
        if self.breaks() in (0, count):
            return {}
        rank_of = {size: rank / count for rank, size in enumerate(sizes)}
        ranks = [rank_of[size] for size in sizes]
        middle, rate = fmean(ranks), self.breaks() / count
        scores: defaultdict[Hashable, float] = defaultdict(float)
        for rank, broken, cluster in zip(ranks, self.broken, self.clusters, strict=True):
            scores[cluster] += (rank - middle) * (broken - rate)
        return scores

    def split(self) -> int | None:
        """The index from which a higher rate of breaks fits best, by maximum likelihood. None if no rate is higher."""
        places = {bisect_left(self.sizes, size) for size in set(compress(self.sizes, self.broken))}
        return max(filter(self._rises_at, sorted(places)), key=self._fit, default=None)

    def split_interval(self, split: int) -> tuple[int, int]:
        """The sizes between which the change lies, with 95% confidence."""
        least = self._fit(split) - _DEVIANCE * self._design_effect(split) / 2
        places = [
            place
            for place in range(1, len(self.sizes))
            if self.sizes[place - 1] < self.sizes[place] and self._rises_at(place) and self._fit(place) >= least
        ]
        return self.sizes[places[0] - 1], self.sizes[places[-1]]

    def _rises_at(self, place: int) -> bool:
        return self._breaks_before[place] * len(self.sizes) < self._breaks_before[-1] * place

    def _fit(self, place: int) -> float:
        after = _log_likelihood(self.breaks(place), len(self.sizes) - place)
        return _log_likelihood(self._breaks_before[place], place) + after

    def _design_effect(self, split: int) -> float:
        """How many verdicts it takes to tell as much as one independent verdict."""
        rates = self.breaks(0, split) / split, self.breaks(split) / (len(self.sizes) - split)
        errors = [broken - rates[place >= split] for place, broken in enumerate(self.broken)]
        sums: defaultdict[Hashable, float] = defaultdict(float)
        for cluster, error in zip(self.clusters, errors, strict=True):
            sums[cluster] += error
        return max(hypot(*sums.values()) / hypot(*errors), 1) ** 2 if any(errors) else 1


def is_rise(scores: Mapping[Hashable, float], comparisons: int) -> bool:
    """A one-sided score test with cluster-robust variance, and Bonferroni's correction for `comparisons` tests."""
    return sum(scores.values()) > NormalDist().inv_cdf(1 - _ALPHA / comparisons) * hypot(*scores.values())


def combined(scores: Iterable[Mapping[Hashable, float]]) -> dict[Hashable, float]:
    """Adds up the scores of several rules, each of which is so compared with itself alone."""
    total: defaultdict[Hashable, float] = defaultdict(float)
    for own in scores:
        for cluster, score in own.items():
            total[cluster] += score
    return total


def _log_likelihood(breaks: int, count: int) -> float:
    kept = count - breaks
    return breaks * log(breaks / count) + kept * log(kept / count) if breaks and kept else 0.0
