"""Measures how near `probe` comes to a planted knee. It needs no corpus.

The whole probe runs against a scripted model for a few seeds. The many noisy trials run its search and its estimate on
drawn counts, since building their requests would take minutes and change no count.
"""

import random
from bisect import bisect_right
from collections.abc import Iterator

from bench.corpus import Corpus, Figure, at_least, at_most
from rotgauge.experiments import Runner, replying
from rotgauge.experiments.probe import (
    QUESTION,
    SYSTEM,
    Probe,
    ProbeConclusion,
    Requests,
    RequestTemplate,
    generated,
    search,
)
from rotgauge.experiments.probe.knee import Knee, Point, find_knee
from rotgauge.model.context import Api
from rotgauge.settings import Settings
from tests.builders import NOT_GEMINI

SIZES = search.ladder(100, 128_000)
SAMPLES = 10
TRIALS = 500
WHOLE_PROBES = 6
# The share of replies that keep the rule before the knee and after it, and the least share of trials to find it.
NOISE = ((1.0, 0.0, 1.0), (0.95, 0.05, 0.95), (0.9, 0.1, 0.95), (0.9, 0.4, None))


def measure(corpus: Corpus | None = None) -> Iterator[Figure]:
    for before, after, floor in NOISE:
        for name, searches in (("given sizes", False), ("search", True)):
            share = found_share(before, after, searches, TRIALS)
            title = f"knee within one step, {before:.0%} to {after:.0%}, {name}"
            yield at_least(title, share, floor, ".1%") if floor else Figure(title, f"{share:.1%}")
    for rate in (0.95, 0.9):
        for name, searches in (("given sizes", False), ("search", True)):
            knees = (drawn(seed, 0, rate, rate, searches) for seed in range(TRIALS))
            false = sum(knee.verdict is ProbeConclusion.DILUTION for knee in knees) / TRIALS
            yield at_most(f"dilution with no knee, {rate:.0%} throughout, {name}", false, 0.05, ".1%")
    for noise in (0.0, 0.1):
        found = sum(whole_probe(seed, noise) for seed in range(WHOLE_PROBES))
        title = f"whole searches in three APIs within one step, {noise:.0%} of replies flipped"
        yield Figure(title, f"{found} of {WHOLE_PROBES}", "all", found == WHOLE_PROBES)


def found_share(before: float, after: float, searches: bool, trials: int) -> float:
    planted = [round(1000 * 2 ** random.Random(-seed).uniform(0, 6.9)) for seed in range(trials)]
    return sum(is_near(drawn(seed, at, before, after, searches), at) for seed, at in enumerate(planted)) / trials


def is_near(knee: Knee, planted: int) -> bool:
    """Whether the knee that was found is within one doubling of the planted one."""
    steps = bisect_right(SIZES, knee.usable or 0) - bisect_right(SIZES, planted)
    return knee.verdict is ProbeConclusion.DILUTION and abs(steps) <= 1


def drawn(seed: int, planted: int, before: float, after: float, searches: bool) -> Knee:
    chance, points = random.Random(seed), {}

    def sample(size: int, again: bool = False) -> Point:
        _, passed, samples = points.get(size, (size, 0, 0))
        passed += sum(chance.random() < (before if size <= planted else after) for _ in range(SAMPLES))
        points[size] = Point(size, passed, samples + SAMPLES)
        return points[size]

    if searches:
        search.search(SIZES, sample)
    else:
        for size in SIZES:
            sample(size)
    return find_knee(sorted(points.values()))


def whole_probe(seed: int, noise: float) -> bool:
    chance, settings = random.Random(seed), Settings()
    planted = chance.randint(1000, 7000)
    layout = RequestTemplate(api=NOT_GEMINI[seed % len(NOT_GEMINI)], model="scripted")
    requests = Requests(layout, SYSTEM, QUESTION, generated(seed), settings, None)

    def model(api: Api, body: bytes):
        keeps = requests.size_of(body) <= planted or body.count(b"ACK:") > 1
        return replying("ACK: Wait." if keeps != (chance.random() < noise) else "Wait.")

    result = Probe(requests, samples=SAMPLES).run(Runner(model, settings))
    return is_near(Knee(result.verdict, result.usable_tokens), planted)
