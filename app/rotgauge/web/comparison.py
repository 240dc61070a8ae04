"""Compares how well rules were kept in treated conversations and in those held out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import hypot, sqrt

from rotgauge.model.comparison import Adherence, Comparison, Contrast, Estimate, Trial
from rotgauge.model.record import Group
from rotgauge.telemetry import BANDS, band

_Z = 1.96


def compare(trials: Iterable[Trial]) -> list[Comparison]:
    """One for each agent and model."""
    pairs: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in trials:
        pairs[trial.agent, trial.model].append(trial)
    return [_comparison(agent, model, pairs[agent, model]) for agent, model in sorted(pairs)]


def _comparison(agent: str, model: str, trials: Sequence[Trial]) -> Comparison:
    by_size: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_size[band(trial.tokens)].append(trial)
    bands = tuple(_contrast(name, by_size[name]) for name in BANDS if name in by_size)
    return Comparison(agent=agent, model=model, overall=_contrast("all", trials), bands=bands)


def _contrast(context: str, trials: Sequence[Trial]) -> Contrast:
    treated = _adherence([trial for trial in trials if trial.group is Group.TREATED])
    holdout = _adherence([trial for trial in trials if trial.group is Group.HOLDOUT])
    difference = _newcombe(treated.rate, holdout.rate) if treated.rate and holdout.rate else None
    return Contrast(context=context, treated=treated, holdout=holdout, difference=difference)


def _adherence(trials: Sequence[Trial]) -> Adherence:
    tests = Counter[str]()
    for trial in trials:
        tests[trial.conversation] += trial.kept + trial.broken
    tested, kept = tests.total(), sum(trial.kept for trial in trials)
    # A model that has lost a rule breaks it on every turn, so the sample's size is Kish's count of conversations.
    rate = _wilson(kept / tested, tested**2 / sum(count**2 for count in tests.values())) if tested else None
    return Adherence(conversations=len(tests), tested=tested, kept=kept, rate=rate)


def _wilson(rate: float, size: float) -> Estimate:
    weight = _Z**2 / size
    middle = (rate + weight / 2) / (1 + weight)
    reach = _Z * sqrt((rate * (1 - rate) + weight / 4) / size) / (1 + weight)
    return _rounded(rate, max(middle - reach, 0.0), min(middle + reach, 1.0))


def _newcombe(one: Estimate, other: Estimate) -> Estimate:
    gap = one.value - other.value
    below = hypot(one.value - one.low, other.high - other.value)
    above = hypot(one.high - one.value, other.value - other.low)
    return _rounded(gap, gap - below, gap + above)


def _rounded(*figures: float) -> Estimate:
    return Estimate(*(round(figure, 4) for figure in figures))
