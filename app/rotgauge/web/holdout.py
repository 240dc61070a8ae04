"""Compares how well rules were kept in treated conversations and in those held out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from rotgauge.diagnosis import difference, share_kept
from rotgauge.model.diagnosis import Adherence, Comparison, Contrast, TurnVerdicts
from rotgauge.model.record import Group
from rotgauge.telemetry import BANDS, band


def compare(trials: Iterable[TurnVerdicts]) -> list[Comparison]:
    """Returns one comparison for each agent and model."""
    pairs: defaultdict[tuple[str, str], list[TurnVerdicts]] = defaultdict(list)
    for trial in trials:
        pairs[trial.agent, trial.model].append(trial)
    return [_comparison(agent, model, pairs[agent, model]) for agent, model in sorted(pairs)]


def _comparison(agent: str, model: str, trials: Sequence[TurnVerdicts]) -> Comparison:
    by_size: defaultdict[str, list[TurnVerdicts]] = defaultdict(list)
    for trial in trials:
        by_size[band(trial.tokens)].append(trial)
    bands = tuple(_contrast(name, by_size[name]) for name in BANDS if name in by_size)
    return Comparison(agent=agent, model=model, overall=_contrast("all", trials), bands=bands)


def _contrast(context: str, trials: Sequence[TurnVerdicts]) -> Contrast:
    treated = _adherence([trial for trial in trials if trial.group is Group.TREATED])
    holdout = _adherence([trial for trial in trials if trial.group is Group.HOLDOUT])
    gap = difference(treated.rate, holdout.rate) if treated.rate and holdout.rate else None
    return Contrast(context=context, treated=treated, holdout=holdout, difference=gap)


def _adherence(trials: Sequence[TurnVerdicts]) -> Adherence:
    tests = Counter[str]()
    for trial in trials:
        tests[trial.conversation] += trial.kept + trial.broken
    tested, kept = tests.total(), sum(trial.kept for trial in trials)
    rate = share_kept(kept, tested, sum(count**2 for count in tests.values())) if tested else None
    return Adherence(conversations=len(tests), tested=tested, kept=kept, rate=rate)
