"""Runs the engine on background threads, in the order of the traffic, with a bounded backlog."""

import asyncio
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from time import monotonic

from msgspec.structs import replace

from rotgauge.engine import Engine, Inspection, ParsedRequest
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord, SignedRecord
from rotgauge.proxy.encoding import TooLargeError
from rotgauge.proxy.ordering import Ordering, Ticket
from rotgauge.proxy.outputs import Outputs
from rotgauge.proxy.recording import Recording
from rotgauge.proxy.signed_edits import Outgoing
from rotgauge.proxy.switch_interval import short_switch_interval

LARGE_BODY_BYTES = 128 * 1024
HUGE_BODY_BYTES = 1024 * 1024
"""Linking and checking such a request can take the one thread for tens of milliseconds."""
READERS = 2
"""So that one huge new request does not hold up every long conversation."""
MAX_BACKLOG_STEPS = 4096
MAX_BACKLOG_BYTES = 128 * 1024 * 1024


@dataclass(eq=False, kw_only=True)
class Job(Ticket):
    """One turn on its way through the engine."""

    id: str
    api: Api
    size: int
    call: Call | None
    recording: Recording
    reading: ParsedRequest | None = None
    inspection: Inspection | None = None
    inspected: bool = False
    """`inspection` is final. If it is None, the body was no request or the engine failed."""
    untreated: bool = False
    """The request went out before its remedies were ready, so the record must not claim them."""
    signed: SignedRecord | None = None
    waiter: "asyncio.Future[None] | None" = None

    @property
    def is_huge(self) -> bool:
        return self.size > HUGE_BODY_BYTES

    def note_sent(self, outgoing: Outgoing) -> None:
        """Corrects the inspection to what really went to a signing model. Call it before the turn ends."""
        self.signed = outgoing.record
        if self.untreated or not (inspection := self.inspection) or not inspection.call.signed:
            return
        call = replace(inspection.call, signed=replace(inspection.call.signed, unsigned=outgoing.unsigned))
        remedies = inspection.remedies
        if outgoing.refused:
            remedies = _skipped(remedies, outgoing.refused, {edit.remedy for edit in inspection.kept_edits})
        self.inspection = replace(inspection, call=call, remedies=remedies)


class Analysis:
    """The queue and threads that analyse relayed turns. When the backlog is full, new turns are shed.

    `start`, `wait` and `end` belong to the event loop, and never block it.
    """

    def __init__(self, engine: Engine, outputs: Outputs) -> None:
        self._engine = engine
        self._outputs = outputs
        self._ordering: Ordering[Job] = Ordering(self._begin, self._finish)
        self._clock = itertools.count(1)
        self._queue: SimpleQueue[tuple[Callable[[Job], None], Job, float] | None] = SimpleQueue()
        self._busy_since: float | None = None
        """When the step that is running now was queued."""
        self._backlog = threading.Condition()
        self._steps = 0
        self._bytes = 0
        self._being_read: dict[Job, float] = {}
        """When each job that a reader has now was queued."""
        self._huge: set[Job] = set()
        """Those with a step that is queued or running."""
        self._readers = ThreadPoolExecutor(READERS, thread_name_prefix="rotgauge-read")
        self._thread = threading.Thread(target=self._work, name="rotgauge-analysis", daemon=True)
        self._thread.start()

    def treats(self, agent: str) -> bool:
        try:
            return self._engine.treats(agent)
        except Exception as error:
            self._outputs.fault("remedies", error)
            return False

    def start(self, call: Call, recording: Recording) -> Job | None:
        """None if the analysis is too far behind to take the turn."""
        if self._steps >= MAX_BACKLOG_STEPS or self._bytes >= MAX_BACKLOG_BYTES:
            self._outputs.shed("The analysis is behind: some requests are relayed without it.")
            return None
        size, arrived = len(call.body), next(self._clock)
        job = Job(
            agent=call.agent, arrived=arrived, id=call.id, api=call.api, size=size, call=call, recording=recording
        )
        self._add_to_backlog(1, size)
        # Two turns of the loop let the request go out before another thread competes for the interpreter.
        loop = asyncio.get_running_loop()
        loop.call_soon(loop.call_soon, self._dispatch, job)
        return job

    def is_behind(self, job: Job, seconds: float) -> bool:
        """Waiting that long for the job would only slow the traffic."""
        since, limit = self._busy_since, monotonic() - seconds
        if since is not None and since < limit:
            return True
        if job.size <= LARGE_BODY_BYTES or job.call is None:
            return False
        # It still needs a reader. The copy is one step, which the readers cannot disturb.
        return sum(queued < limit for queued in self._being_read.copy().values()) == READERS

    def is_behind_huge(self, job: Job) -> bool:
        """A far larger request has the thread, or is about to."""
        return bool(self._huge) and job.size <= LARGE_BODY_BYTES

    async def wait(self, job: Job, seconds: float) -> None:
        """Returns when the job is inspected, or after that long."""
        loop = asyncio.get_running_loop()
        job.waiter = waiter = loop.create_future()
        # Tested after the waiter is set, since the other thread does the two the other way round.
        if job.inspected:
            return
        timer = loop.call_later(seconds, _wake, waiter)
        try:
            await waiter
        finally:
            timer.cancel()

    def end(self, job: Job) -> None:
        job.ended = next(self._clock)
        if job.is_huge and job.inspected:
            self._huge.add(job)
        self._add_to_backlog(1, job.size + job.recording.size)
        self._queue.put((self._ordering.ended, job, monotonic()))

    def drain(self) -> None:
        """Blocks until every turn that has ended is analysed."""
        with self._backlog:
            self._backlog.wait_for(lambda: not self._steps)

    def close(self) -> None:
        self._readers.shutdown()
        self._queue.put(None)
        self._thread.join()

    def _add_to_backlog(self, steps: int, size: int) -> None:
        with self._backlog:
            self._steps += steps
            self._bytes += size
            if not self._steps:
                self._backlog.notify_all()

    def _dispatch(self, job: Job) -> None:
        if job.is_huge:
            self._readers.submit(self._read_in_pool, job, monotonic())
        else:
            self._queue.put((self._ready if job.size <= LARGE_BODY_BYTES else self._choose_reader, job, monotonic()))

    def _choose_reader(self, job: Job) -> None:
        """The next turn of a long conversation has little to read, and another thread would only add to that."""
        if job.call is not None and not self._engine.knows_most_of(job.call, LARGE_BODY_BYTES):
            with suppress(RuntimeError):  # the readers have been shut down
                self._readers.submit(self._read_in_pool, job, monotonic())
                return
        self._ready(job)

    def _read_in_pool(self, job: Job, queued: float) -> None:
        self._being_read[job] = queued
        with short_switch_interval if job.is_huge else nullcontext():
            self._read(job)
        del self._being_read[job]
        if job.is_huge:
            self._huge.add(job)
        self._queue.put((self._ready, job, monotonic()))

    def _work(self) -> None:
        while item := self._queue.get():
            step, job, self._busy_since = item
            with short_switch_interval if job.is_huge else nullcontext():
                step(job)
            self._busy_since = None
            del item, job  # an idle thread would keep the last body alive

    def _ready(self, job: Job) -> None:
        self._read(job)
        self._ordering.ready(job)

    # The steps catch BaseException because a panic in a Rust extension is one, and these threads must outlive it.

    def _read(self, job: Job) -> None:
        call, job.call = job.call, None
        try:
            if call is not None:
                job.reading = self._engine.read(call)
        except BaseException as error:
            self._outputs.fault("read", error)

    def _begin(self, job: Job) -> None:
        try:
            if job.reading is not None:
                job.inspection = self._engine.begin(job.reading)
        except BaseException as error:
            self._outputs.fault("begin", error)
        if job.ended is None:
            self._huge.discard(job)
        job.inspected = True
        if job.waiter is not None:
            with suppress(RuntimeError):  # a forced exit has closed the loop
                job.waiter.get_loop().call_soon_threadsafe(_wake, job.waiter)
        self._add_to_backlog(-1, -job.size)

    def _finish(self, job: Job) -> None:
        model = None
        try:
            if job.inspection is not None:
                answer = None
                try:
                    answer = job.recording.answer(job.api)
                except TooLargeError:
                    self._outputs.shed("A reply over max_body_bytes was relayed without being read.")
                inspection = job.inspection
                if job.untreated:
                    skipped = _skipped(inspection.remedies, "the analysis was behind", set(Remedy))
                    inspection = replace(inspection, remedies=skipped)
                if report := self._engine.finish(inspection, answer):
                    model = report.record.model
                    if job.signed:
                        report = replace(report, record=replace(report.record, signed_edits=job.signed))
                    self._outputs.turn(report)
        except BaseException as error:
            self._outputs.fault("finish", error)
        self._huge.discard(job)
        self._outputs.request(job.agent, model, job.api, job.recording)
        self._add_to_backlog(-1, -job.size - job.recording.size)


def _wake(waiter: "asyncio.Future[None]") -> None:
    if not waiter.done():
        waiter.set_result(None)


def _skipped(remedies: tuple[RemedyRecord, ...], reason: str, names: set[Remedy]) -> tuple[RemedyRecord, ...]:
    return tuple(
        RemedyRecord(name=remedy.name, outcome=RemedyOutcome.SKIPPED, reason=reason)
        if remedy.outcome is RemedyOutcome.APPLIED and remedy.name in names
        else remedy
        for remedy in remedies
    )
