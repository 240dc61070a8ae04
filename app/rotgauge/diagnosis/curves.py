"""A rule's verdicts against the size of the context."""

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


def unaided(trials: Sequence[RuleTest]) -> list[RuleTest]:
    """Without the replies that a reminder saved, which say nothing about length. All, if none was kept unaided."""
    if not any(trial.kept and not trial.reminded for trial in trials):
        return list(trials)
    return [trial for trial in trials if not (trial.kept and trial.reminded)]


def turning_point(trials: Sequence[RuleTest]) -> int:
    """The index of the break that best parts kept replies from broken ones, so that a stray slip is not the onset."""
    best, fewest, wrong = -1, len(trials) + 1, sum(trial.kept for trial in trials)
    for index, trial in enumerate(trials):
        if not trial.kept and wrong < fewest:
            best, fewest = index, wrong
        wrong += -1 if trial.kept else 1
    return best


def grows_with_size(trials: Sequence[RuleTest]) -> bool:
    kept = sorted(trial.size for trial in trials if trial.kept)
    broken = [trial.size for trial in trials if not trial.kept]
    if not kept or not broken or median_high(broken) < SHORT:
        return False
    larger = sum(bisect_left(kept, size) + bisect_right(kept, size) for size in broken) / 2
    if larger < _SEPARATION * len(kept) * len(broken):
        return False
    if max(broken) >= min(kept[0] * _GROWTH, kept[0] + _GROWTH_TOKENS):
        return True
    shortest = next(trial for trial in trials if trial.kept and trial.size == kept[0])
    signs = {code for trial in trials if not trial.kept for code in trial.codes} - shortest.codes
    # A broken rule raises the dilution warning by itself, so that one is no further sign.
    return any(CAUSES[code].role is CauseRole.SIZE and code is not Code.INSTRUCTION_DILUTION for code in signs)


def curve(trials: Sequence[RuleTest]) -> tuple[Band, ...]:
    """By size, and then again for the reminded replies."""
    ordered = sorted(trials, key=lambda trial: trial.size)
    if not ordered:
        return ()
    width = max(_BAND_WIDTH, (ordered[-1].size / max(ordered[0].size, 1)) ** (1 / (_MOST_BANDS - 1)))
    groups: list[list[RuleTest]] = []
    for trial in ordered:
        if not groups or trial.size > max(groups[-1][0].size, 1) * width:
            groups.append([])
        groups[-1].append(trial)
    return tuple(
        Band(low=part[0].size, high=part[-1].size, kept=sum(t.kept for t in part), tested=len(part), reminded=reminded)
        for reminded in (False, True)
        for group in groups
        if (part := [trial for trial in group if trial.reminded is reminded])
    )
