"""Measures `explain` against scripted models with a planted cause, and with none. It needs no corpus."""

import random
from collections.abc import Iterator

from bench.corpus import Corpus, Figure, at_most
from tests.builders import NOT_GEMINI
from tests.experiments.explain.scenes import SCENES, Rig, crowded

NOISE = 0.1
PLANTED_TRIALS = 20
NOISE_TRIALS = 200


def measure(corpus: Corpus) -> Iterator[Figure]:
    wrong = 0
    for cause, scene_of in SCENES.items():
        named = []
        for api in NOT_GEMINI:
            rig = Rig(scene := scene_of(api))
            found = [rig.run(scene.model(f"{cause} {api} {n}", NOISE)).causes for n in range(PLANTED_TRIALS)]
            named.append(sum(causes == (cause,) for causes in found))
            wrong += sum(causes not in ((), (cause,)) for causes in found)
        value = f"{sum(named)} of {PLANTED_TRIALS * len(NOT_GEMINI)}"
        yield Figure(
            f"{cause} named, with {NOISE:.0%} noise", value, "most, in each API", min(named) > PLANTED_TRIALS / 2
        )
    yield Figure("another cause named", f"{wrong} of {PLANTED_TRIALS * len(NOT_GEMINI) * len(SCENES)}")
    rigs = [Rig(crowded(api)) for api in NOT_GEMINI]
    for rate in (0.1, 0.3, 0.5):
        draw = random.Random(rate)
        explained = sum(bool(rigs[n % len(rigs)].by_chance(draw, rate).causes) for n in range(NOISE_TRIALS))
        yield at_most(f"pure noise explained, {rate:.0%} good replies, six arms", explained / NOISE_TRIALS, 0.05, ".1%")
