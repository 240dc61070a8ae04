"""Measures how often `compare` fails on noise, and on a real fall, in seeded simulation. It needs no corpus."""

import random
from collections.abc import Iterator

from bench.corpus import Corpus, Figure, at_least, at_most
from rotgauge.diagnosis.compare import Change, Outcome, SideBySide, compare
from tests.diagnosis.compare.simulated import drawn

TRIALS = 200
RATES = {f"rule {n}": (0.95, 0.99, 0.9, 0.8, 0.6)[n % 5] for n in range(20)}
NOISE = ((8, 8, 0.3), (30, 30, 0.05), (30, 30, 0.5), (30, 30, 1), (60, 5, 0.3))
"""The conversations of each side, and the correlation between two turns of one."""
FALLS = ((10, 0.3, 0.2, 0.9), (30, 0.3, 0.6, 0.9), (30, 0.3, 0.8, None), (100, 0.3, 0.8, None), (30, 1, 0.6, None))
"""The conversations, the correlation, the share to which one rule falls from 95%, and the target."""


def trials(before: int, after: int, correlation: float, rate: float) -> list[SideBySide]:
    chance = random.Random(f"{before} {after} {correlation} {rate}")
    sides = (("before", before, RATES), ("after", after, RATES | {"rule 0": rate}))
    return [compare(*[drawn(chance, *side, correlation) for side in sides], ("before", "after")) for _ in range(TRIALS)]


def measure(corpus: Corpus) -> Iterator[Figure]:
    covered = []
    for before, after, correlation in NOISE:
        reports = trials(before, after, correlation, RATES["rule 0"])
        failed = sum(report.outcome is Outcome.REGRESSION for report in reports) / TRIALS
        yield at_most(f"noise fails: {before} and {after} runs, correlation {correlation}", failed, 0.05, ".1%")
        gaps = [row.difference for report in reports for row in report.rules]
        covered.append(sum(gap.low <= 0 <= gap.high for gap in gaps) / len(gaps))
    yield at_least("intervals that hold the truth, in the worst of those", min(covered), 0.93, ".1%")
    for runs, correlation, rate, target in FALLS:
        rows = [row for report in trials(runs, runs, correlation, rate) for row in report.rules if row.id == "rule 0"]
        caught = sum(row.change is Change.WORSE for row in rows) / TRIALS
        name = f"a fall from 95% to {rate:.0%} fails: {runs} runs a side, correlation {correlation}"
        yield at_least(name, caught, target, ".1%") if target else Figure(name, f"{caught:.1%}")
