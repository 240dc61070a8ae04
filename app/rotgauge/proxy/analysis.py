"""Runs the engine on background threads, in the order of the traffic, with a bounded backlog."""

import asyncio
import itertools
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from rotgauge.conversations import MissingTurnError
from rotgauge.engine import Engine, Inspection, ParsedRequest
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.model.ports import Gap, SharedStore
from rotgauge.model.record import Capture, Remedy, RemedyOutcome, RemedyRecord, SignedRecord
from rotgauge.proxy.backlog import HUGE_BODY_BYTES, SMALL_BODY_BYTES, Backlog
from rotgauge.proxy.fair_pool import FairPool
from rotgauge.proxy.ordering import Ordering, Ticket
from rotgauge.proxy.outputs import Outputs
from rotgauge.proxy.peers import Peers
from rotgauge.proxy.priority import relay_priority
from rotgauge.proxy.recording import Recording
from rotgauge.proxy.signed_edits import Outgoing
from rotgauge.settings import Settings
from rotgauge.telemetry.families import Incomplete
from rotgauge.wire import may_hold_images
from rotgauge.wire.cached_history import CachedHistory
from rotgauge.wire.encoding import TooLargeError

LARGE_BODY_BYTES = 128 * 1024
"""A request of a known conversation is read on a side thread if more than this follows its known part."""
READERS = 2
"""So that one huge new request does not hold up every long conversation."""
_MESSAGE_BYTES = 600
"""Of the objects that a turn has for each message."""


@dataclass(eq=False, kw_only=True)
class Job(Ticket):
    """One turn on its way through the engine."""

    id: str
    api: Api
    at: float
    size: int
    call: Call | None
    recording: Recording
    is_treated: bool
    """Its request waits for the remedies."""
    is_read_aside: bool = False
    started: bool = False
    """Its reading has begun, so it no longer waits behind other turns."""
    reading: ParsedRequest | None = None
    gap: Gap = Gap.WAIT
    open_bytes: int = 0
    """Roughly what it holds between its two steps."""
    inspection: Inspection | None = None
    inspected: bool = False
    """`inspection` is final. If it is None, the body was no request or the engine failed."""
    untreated: bool = False
    """The request went out before its remedies were ready, so the record must not claim them."""
    signed: SignedRecord | None = None
    waiter: "asyncio.Future[None] | None" = None

    @property
    def is_huge(self) -> bool:
        """Linking and checking such a request can take the one thread for tens of milliseconds."""
        return self.size > HUGE_BODY_BYTES

    def take_inspection(self) -> Inspection | None:
        """The inspection with its edited body, which the job then no longer keeps."""
        inspection = self.inspection
        if inspection and inspection.body:
            self.inspection = replace(inspection, body=None)
        return inspection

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
    """The queues and threads that analyse relayed turns. `Backlog` says which are skimmed or shed under load.

    `start`, `wait` and `end` belong to the event loop, and never block it.
    """

    def __init__(self, settings: Settings, engine: Engine, outputs: Outputs, shared: SharedStore | None) -> None:
        self._settings = settings
        self._engine = engine
        self._outputs = outputs
        self._clock = itertools.count(1)
        self._backlog = Backlog(settings.max_inflight_bytes, outputs.metrics.backlog)
        self._giant_bytes = max(settings.max_inflight_bytes // 64, HUGE_BODY_BYTES)
        self._giant: Job | None = None
        """Reading that much text can take fifteen times its size, so only one such turn is under way at a time."""
        self._huge: set[Job] = set()
        """Those with a step that is queued or running."""
        self._readers: FairPool[Job] = FairPool(READERS, "rotgauge-read")
        self._thread: FairPool[Job] = FairPool(1, "rotgauge-analysis")
        self._ordering: Ordering[Job] = Ordering(self._begin, self._finish, self._resume_later)
        self._peers = Peers(shared, settings.peer_wait, self._retry) if shared else None

    def start(self, call: Call, recording: Recording) -> Job | None:
        """None if the analysis is too far behind to take the turn."""
        admitted = self._backlog.admits(call.agent, call.body)
        is_giant = admitted and len(call.body) > self._giant_bytes and not may_hold_images(call.body)
        if not admitted or (is_giant and self._giant is not None):
            self._outputs.shed(Incomplete.SHED)
            return None
        job = Job(
            agent=call.agent,
            arrived=next(self._clock),
            id=call.id,
            api=call.api,
            at=call.at,
            size=len(call.body),
            call=call,
            recording=recording,
            is_treated=self._treats(call.agent),
        )
        if is_giant:
            self._giant = job
        self._backlog.add(job.agent, 1, job.size)
        # Two turns of the loop let the request go out before another thread competes for the interpreter.
        loop = asyncio.get_running_loop()
        loop.call_soon(loop.call_soon, self._dispatch, job)
        return job

    def is_behind(self, job: Job, seconds: float) -> bool:
        """The job is unlikely to be inspected in that time, so waiting for it would only slow the traffic."""
        if self._thread.is_behind(job.agent, seconds):
            return True
        return (job.is_huge or job.is_read_aside) and not job.started and self._readers.is_behind(job.agent, seconds)

    def is_behind_huge(self, job: Job) -> bool:
        """A far larger request has the thread, or is about to."""
        return bool(self._huge) and job.size <= LARGE_BODY_BYTES

    def is_queued(self, job: Job) -> bool:
        """The job is waiting behind other turns, and not for its own work."""
        return not job.started and not self._backlog.is_short(job.size)

    @property
    def is_overloaded(self) -> bool:
        return self._backlog.is_overloaded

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
        if self._peers:
            # Halfway to the reply leaves the most room for another machine's clock to differ.
            self._peers.answered(job, job.agent, job.at + (job.recording.first_byte_seconds or 0) / 2)
        self._backlog.add(job.agent, 1, job.recording.size)
        self._thread.submit(job.agent, self._ordering.ended, job)

    def drain(self) -> None:
        """Blocks until every turn that has ended is analysed."""
        self._backlog.wait_until_empty()

    def close(self) -> None:
        self._readers.close()
        if self._peers:
            self._peers.close()
        self._thread.close()

    def _treats(self, agent: str) -> bool:
        try:
            return self._engine.treats(agent)
        except Exception as error:
            self._outputs.fault("remedies", error)
            return False

    def _dispatch(self, job: Job) -> None:
        if job.is_huge:
            self._readers.submit(job.agent, self._read_aside, job)
        else:
            self._thread.submit(job.agent, self._ready if job.size <= SMALL_BODY_BYTES else self._choose_reader, job)

    def _choose_reader(self, job: Job) -> None:
        """The next turn of a long conversation has little to read, and another thread would only add to that."""
        if job.call is not None and not self._engine.knows_most_of(job.call, LARGE_BODY_BYTES):
            job.is_read_aside = True
            self._readers.submit(job.agent, self._read_aside, job)
        else:
            self._ready(job)

    def _read_aside(self, job: Job) -> None:
        self._read(job)
        if job.is_huge:
            self._huge.add(job)
        self._thread.submit(job.agent, self._ordering.ready, job)

    def _ready(self, job: Job) -> None:
        self._read(job)
        self._ordering.ready(job)

    def _resume_later(self, job: Job) -> None:
        self._thread.submit(job.agent, self._ordering.resume, job)

    def _retry(self, job: Job, gap: Gap) -> None:
        job.gap = gap
        self._thread.submit(job.agent, self._ordering.ready, job)

    def _yielding(self, job: Job) -> AbstractContextManager[None]:
        """Gives the relay priority if the analysis is going to keep the GIL busy."""
        is_long = job.is_huge or job.is_read_aside or not self._backlog.is_short(job.size)
        return relay_priority if is_long else nullcontext()

    def _skimmed_if_need_be(self, job: Job, call: Call) -> Call:
        """Never one that waits for its remedies, since they need the rules, and that wait has its own limit."""
        if call.skim or (job.is_treated and not job.untreated) or not self._backlog.skims(job.agent, job.size):
            return call
        self._outputs.warn("The analysis is behind: the prose of some requests is not read.")
        return replace(call, skim=True)

    # The steps catch BaseException because a panic in a Rust extension is one, and these threads must outlive it.

    def _read(self, job: Job) -> None:
        call, job.call, job.started = job.call, None, True
        try:
            if call is not None:
                with self._yielding(job):
                    job.reading = self._engine.read(self._skimmed_if_need_be(job, call))
        except BaseException as error:
            self._outputs.fault("read", error)

    def _begin(self, job: Job) -> bool:
        try:
            if job.reading is not None:
                # The backlog may have grown since the turn was read.
                reading = replace(job.reading, call=self._skimmed_if_need_be(job, job.reading.call))
                with self._yielding(job):
                    job.inspection = self._slimmed(job, self._engine.begin(reading, job.gap))
        except MissingTurnError as missing:
            assert self._peers is not None
            # With remedies, each turn is saved before it is sent, so one that is not there has not happened.
            is_hurried = job.is_treated and not job.untreated and not missing.is_reply
            self._peers.put_aside(job, job.agent, job.at, only_if_behind=is_hurried)
            return False
        except BaseException as error:
            self._outputs.fault("begin", error)
        if job.ended is None:
            self._huge.discard(job)
        job.reading, job.inspected = None, True
        if job.waiter is not None:
            with suppress(RuntimeError):  # a forced exit has closed the loop
                job.waiter.get_loop().call_soon_threadsafe(_wake, job.waiter)
        self._backlog.add(job.agent, -1, -job.size, job.open_bytes)
        return True

    def _slimmed(self, job: Job, inspection: Inspection | None) -> Inspection | None:
        """Frees what a large turn can spare until its reply comes, and notes roughly what it still holds."""
        if inspection is None or job.size <= SMALL_BODY_BYTES:
            return inspection
        context = inspection.turn.context
        # Cached stretches hold no text, and a look at their messages would build them.
        messages = [one for own in context.stretches if isinstance(own.messages, list | tuple) for one in own.messages]
        texts = [block.text for message in messages if message.parsed for block in message.parsed]
        job.open_bytes = _MESSAGE_BYTES * len(context.messages) + sum(map(sys.getsizeof, texts))
        if self._settings.for_agent(job.agent).capture is Capture.FULL:
            job.open_bytes += job.size
            return inspection
        # The checks of the reply may need a message that came from the cache, which is then parsed from the body.
        if isinstance(source := next((one.source for one in context.messages if one.source), None), CachedHistory):
            is_worth_it = self._backlog.has_many_open and job.ended is None
            job.open_bytes += source.compress() if is_worth_it else job.size
        return replace(inspection, call=replace(inspection.call, body=b""))

    def _finish(self, job: Job) -> None:
        model = None
        try:
            if job.inspection is not None:
                with self._yielding(job):
                    model = self._report(job, job.inspection)
        except BaseException as error:
            self._outputs.fault("finish", error)
        self._huge.discard(job)
        if self._giant is job:
            self._giant = None
        if self._peers:
            self._peers.finished(job)
        self._outputs.request(job.agent, model, job.api, job.recording)
        self._backlog.add(job.agent, -1, -job.recording.size, -job.open_bytes)

    def _report(self, job: Job, inspection: Inspection) -> str | None:
        """Hands the finished turn to the outputs, and returns its model."""
        answer = None
        try:
            answer = job.recording.answer(job.api)
        except TooLargeError:
            self._outputs.shed(Incomplete.REPLY_UNREAD)
        if job.untreated:
            skipped = _skipped(inspection.remedies, "the analysis was behind", set(Remedy))
            inspection = replace(inspection, remedies=skipped)
        report = self._engine.finish(inspection, answer)
        if report is None:
            return None
        if job.signed:
            report = replace(report, record=replace(report.record, signed_edits=job.signed))
        self._outputs.turn(report)
        return report.record.model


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
