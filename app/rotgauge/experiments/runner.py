"""Sends each trial's request several times, and grades the replies that can be graded."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from msgspec import structs

from rotgauge import checks
from rotgauge.experiments.grading import inspect
from rotgauge.experiments.replaying import replayable
from rotgauge.experiments.samples import ExperimentError, Sample, SampleCounts, SampleResult, Sender, Spend, Trial
from rotgauge.model.findings import Code
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

FAILURES_IN_A_ROW = 3

Progress = Callable[[str, int], None]
"""Takes a trial's label, and how many more of the planned requests are done or no longer needed."""

_TRUNCATION = next(check for check in checks.REPLY_CHECKS if check.code is Code.UPSTREAM_TRUNCATED)


def cost(trials: Sequence[Trial], samples: int, settings: Settings) -> Spend:
    tokens = sum(inspect(trial.api, replayable(trial.api, trial.body), settings).tokens for trial in trials)
    return Spend(len(trials) * samples, tokens * samples)


class Runner:
    """Runs trials, and counts what they spend.

    After Ctrl-C or a fatal error it sets `stopped`, and keeps the samples taken so far.
    """

    def __init__(self, send: Sender, settings: Settings, progress: Progress | None = None, parallel: int = 1) -> None:
        self.spent = Spend()
        self.stopped: str | None = None
        self.interrupted = False
        self._send = send
        self._settings = settings
        self._progress = progress or (lambda label, done: None)
        self._parallel = parallel

    def one(self, trial: Trial, samples: int) -> SampleCounts:
        return self.run([trial], samples)[0]

    def run(self, trials: Sequence[Trial], samples: int) -> list[SampleCounts]:
        """Returns the samples of each trial, in the order given."""
        taken: list[list[Sample]] = [[] for _ in trials]
        try:
            bodies = [] if self.stopped else [replayable(trial.api, trial.body) for trial in trials]
            # Sorted, each body follows the one with which it shares the most. A local server caches only the last.
            for at in sorted(range(len(bodies)), key=bodies.__getitem__):
                self._sample(trials[at], bodies[at], samples, taken[at])
        except KeyboardInterrupt:
            self.stopped, self.interrupted = "Interrupted.", True
        except ExperimentError as error:
            if not self.spent.requests:
                raise
            self.stopped = str(error)
        return [SampleCounts(tuple(own)) for own in taken]

    def _sample(self, trial: Trial, body: bytes, samples: int, taken: list[Sample]) -> None:
        self._progress(trial.label, 0)
        turn: Turn | None = None
        for reply in self._replies(trial, body, lambda under_way: _wants_more(taken, samples - under_way)):
            self.spent += Spend(1, reply.usage.input or 0, reply.usage.output or 0)
            if reply.usage.input and turn is None:
                turn = inspect(trial.api, body, self._settings).turn
            taken.append(self._graded(trial, turn, reply))
            self._progress(trial.label, 1)
        if len(taken) < samples:
            self._progress(trial.label, samples - len(taken))

    def _replies(self, trial: Trial, body: bytes, wanted: Callable[[int], bool]) -> Iterator[Reply]:
        # The first goes alone: it fills the prompt cache, and shows whether the rest are worth sending.
        while wanted(0):
            yield self._send(trial.api, body)
            if self._parallel > 1:
                break
        else:
            return
        pending = set[Future[Reply]]()
        while True:
            while len(pending) < self._parallel and wanted(len(pending)):
                pending.add(self._send_in_background(trial, body))
            if not pending:
                return
            done, pending = wait(pending, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in sorted(done, key=lambda f: f.exception() is not None))

    def _send_in_background(self, trial: Trial, body: bytes) -> Future[Reply]:
        """Uses a daemon thread. After Ctrl-C, a `ThreadPoolExecutor` would hold up the exit until the model answers."""
        future = Future[Reply]()

        def send() -> None:
            try:
                future.set_result(self._send(trial.api, body))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=send, name="rotgauge-experiment", daemon=True).start()
        return future

    def _graded(self, trial: Trial, turn: Turn | None, reply: Reply) -> Sample:
        if reply.stop is Stop.OVERFLOW:
            return Sample(SampleResult.REFUSED, reply, detail=reply.error or "The upstream refused the request's size.")
        if reply.failed:
            return Sample(SampleResult.FAILED, reply, detail=reply.error or f"No whole answer (status {reply.status}).")
        if turn is not None:
            # Even where the user turned the check off: a prompt that was cut proves nothing.
            for finding in _TRUNCATION.run(structs.replace(turn, reply=reply), self._settings):
                return Sample(SampleResult.TRUNCATED, reply, detail=finding.message)
        if reply.stop is Stop.REFUSAL:
            return Sample(SampleResult.DECLINED, reply, detail="The model, or a filter, refused to answer.")
        passed = trial.grade(reply)
        if passed is None and reply.stop is Stop.LENGTH:
            return Sample(SampleResult.CUT_OFF, reply, detail="The reply met its output limit.")
        if passed is None:
            return Sample(SampleResult.UNTESTED, reply, detail="No rule could be tested on the reply.")
        return Sample(SampleResult.ANSWERED, reply, passed)


def _wants_more(taken: Sequence[Sample], samples: int) -> bool:
    """Whether to send again. A request that was truncated, refused or rejected would be so again."""
    if len(taken) >= samples:
        return False
    if taken and (
        taken[-1].outcome in (SampleResult.TRUNCATED, SampleResult.REFUSED) or 400 <= taken[-1].reply.status < 500
    ):
        return False
    return sum(sample.outcome is SampleResult.FAILED for sample in taken[-FAILURES_IN_A_ROW:]) < FAILURES_IN_A_ROW
