"""Measures how many faults planted into real runs are found, and the warnings on the same runs untouched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from bench.corpus import Corpus, Figure, at_least, at_most, replay
from bench.planting.faults import FAULTS, Fault
from bench.planting.runs import LEAST_LEAD, MOST_LEAD_CHARACTERS, Run, Script, script_of
from rotgauge.diagnosis import diagnose
from rotgauge.engine import Engine
from rotgauge.model.diagnosis import Diagnosis, Shape
from rotgauge.model.findings import Severity
from rotgauge.model.record import TurnRecord
from rotgauge.settings import Settings
from tests.builders import NOT_GEMINI

TRIALS_PER_API = 14
SEED = 1


@dataclass(frozen=True)
class Trial:
    """One fault planted into one run, with the record of that turn and the run's diagnosis."""

    fault: Fault
    run: Run
    planted: TurnRecord
    diagnosis: Diagnosis

    @property
    def found(self) -> bool:
        """Whether the finding was new on that very turn, and in the conversation that the run began."""
        news = [f for f in self.planted.findings if f.code is self.fault.code and (f.new or self.planted.truncations)]
        return bool(news) and self.planted.conversation == self.run.records[0].conversation

    @property
    def ranked(self) -> bool:
        places = 3 if self.diagnosis.shape is Shape.GRADUAL else 1
        return bool({self.fault.code, self.fault.also} & set(self.diagnosis.causes[:places]))

    @property
    def dated(self) -> bool:
        return self.diagnosis.onset_turn == self.planted.turn


def measure(corpus: Corpus) -> Iterator[Figure]:
    scripts, dated = scripts_of(corpus), []
    for fault in FAULTS:
        results = [(trial.found, trial.ranked, trial.dated) for trial in trials(fault, scripts)]
        found, ranked, on_time = (sum(column) / len(results) for column in zip(*results, strict=True))
        dated.append(on_time)
        yield at_least(f"{fault.name}: found at the right turn, of {len(results)}", found, 0.95, ".0%")
        yield at_least(f"{fault.name}: ranked first, or in three if gradual", ranked, 0.85, ".0%")
    yield Figure("all faults: the diagnosis's onset is the planted turn", f"{sum(dated) / len(dated):.0%}")
    yield _untouched(corpus)


def scripts_of(corpus: Corpus) -> list[Script]:
    """The runs that are long enough to go wrong in the middle, less the browsing runs, which need their images."""
    scripts = [script_of(run) for run in corpus.runs if not run.get("dropped_images")]
    return [s for s in scripts if len(s.beats) >= LEAST_LEAD + 3 and s.characters(LEAST_LEAD) <= MOST_LEAD_CHARACTERS]


def trials(fault: Fault, scripts: Sequence[Script], seed: int = SEED) -> Iterator[Trial]:
    for api in NOT_GEMINI:
        for number in range(TRIALS_PER_API):
            rng = Random(f"{seed} {fault.name} {api} {number}")
            run = Run(rng.choice(scripts), api, rng.choice(fault.rules), rng)
            planted = fault.plant(run)
            run.advance(rng.randint(1, 3))
            yield Trial(fault, run, run.records[planted - 1], diagnose(run.records))


def _untouched(corpus: Corpus) -> Figure:
    turns = warnings = 0
    for run in corpus.runs:
        engine = Engine(Settings())
        for call, answer in replay(run):
            turns += 1
            warnings += sum(
                f.new and f.severity is not Severity.INFO for f in engine.inspect(call, answer).record.findings
            )
    return at_most(f"untouched runs: new warnings in 50 turns ({warnings} in {turns:,})", 50 * warnings / turns, 1)
