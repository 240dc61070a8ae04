"""`Store`, the interface through which other packages save, query and delete turns and conversations."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from msgspec import Raw
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from rotgauge.diagnosis import RuledTurn
from rotgauge.diagnosis.compare import Segments, Selection
from rotgauge.model.conversation import Conversation
from rotgauge.model.diagnosis import TurnVerdicts
from rotgauge.model.layout import TurnDetail
from rotgauge.model.mutes import Mute
from rotgauge.model.record import Report, TurnRecord
from rotgauge.settings import Settings
from rotgauge.store import (
    archive,
    batch,
    codec,
    database,
    deletion,
    layouts,
    originals,
    queries,
    segments,
    sharing,
    space,
    sql,
    totals,
)
from rotgauge.store.adapters import OriginalsAdapter, SharedStateAdapter
from rotgauge.store.errors import StoreError, UnavailableError, advice, cause_of
from rotgauge.store.judge_answers import JudgeAnswers
from rotgauge.store.maintenance import Maintenance
from rotgauge.store.mutes import MuteTable
from rotgauge.store.pools import Access
from rotgauge.store.queries import Filter, Order, Page, Summary
from rotgauge.store.retention import Retention
from rotgauge.store.segments import Version
from rotgauge.store.sent_versions import StoredVersions
from rotgauge.store.totals import ConversationCount
from rotgauge.store.writer import QUEUE_BYTES, Writer

WAIT_SECONDS = 2.0
"""For a lock, and for the queue before a read."""


class Store:
    """Saves turns in the background, and answers queries. Safe to call from any thread.

    Faults in writing and in the archive go to `on_error(stage, error)`. With no `on_error`, an archive read raises
    `StoreError`, and a write's fault is raised by the next `flush`.

    A proxy's store is `maintained`: it applies retention, and outlives a faulty database, even at the start. `warn` is
    told what the operator should do, as often as the fault recurs.
    """

    def __init__(
        self,
        settings: Settings,
        on_error: Callable[[str, BaseException], None] | None = None,
        *,
        queue_bytes: int = QUEUE_BYTES,
        maintained: bool = False,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.path = database.locate(settings)
        self._file = self.path if isinstance(self.path, Path) else None
        self._on_error = on_error
        self._warn = warn
        self._unreported: BaseException | None = None
        self._deleted = deletion.Deleted()
        self._mutes = MuteTable()
        self._access = Access(self.path, WAIT_SECONDS, self._write_failed)
        try:
            self._access.reopen()
        except StoreError as error:
            if not (maintained and isinstance(error, UnavailableError)):
                self._access.close()
                raise
            self._write_failed(error)
        self.originals = OriginalsAdapter(self._access, self._deleted)
        """Where `trim` commits what it takes out."""
        self.sent_versions = StoredVersions(self._access, self._deleted, self._write_failed)
        """The edits that replies were signed over."""
        self.shared = SharedStateAdapter(self._access, self._deleted) if sharing.is_shared(settings) else None
        """The states of conversations, if other processes may take their next turns."""
        self.judge_answers = JudgeAnswers(self._access, self._deleted, settings.retention_age, self._write_failed)
        self._maintenance: Maintenance | None = None
        self._writer = Writer(self._write, self._write_failed, queue_bytes)
        if maintained:
            with suppress(StoreError):  # the maintenance tries again
                self.mutes()
            retention = Retention(settings.retention_age, settings.retention_size, self._deleted)
            self._maintenance = Maintenance(
                self._access, retention, self._deleted, self.sent_versions, self._mutes, self._write_failed
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def healthy(self) -> bool:
        """The database is open, and the last write succeeded."""
        return self._writer.healthy and self._access.pools is not None

    def save(self, report: Report) -> None:
        """Queues a turn, and never waits for the database."""
        self._writer.put(report)

    def flush(self, timeout: float | None = None) -> bool:
        """Waits for the turns saved so far. False if a write failed or the time ran out."""
        written = self._writer.flush(timeout)
        error, self._unreported = self._unreported, None
        if error is not None:
            raise StoreError(f"Cannot write to the store: {cause_of(error)}") from error
        return written

    def close(self) -> None:
        """Writes what is waiting, and lets go of the file."""
        if self._maintenance is not None:
            self._maintenance.close()
        if lost := self._writer.close():
            self._warn(f"The store could not be written before the stop. Turns lost: {lost:,}.")
        self._access.close()

    def find(self, marks: Collection[int]) -> Sequence[Conversation]:
        """The conversations that last took each of these marks, newest first."""
        if marks and (pools := self._access.pools):
            with self._absent_on_fault():
                return [found for found in archive.find(pools.archive, marks) if found.id not in self._deleted]
        return []

    def load(self, conversation_id: str) -> Conversation | None:
        if conversation_id not in self._deleted and (pools := self._access.pools):
            with self._absent_on_fault():
                return archive.load(pools.archive, conversation_id)
        return None

    def is_deleted(self, conversation_id: str) -> bool:
        """Answered from memory. Another process's deletion is known within about a second."""
        return conversation_id in self._deleted

    def delete(self, conversation_id: str) -> Summary | None:
        """Deletes a conversation with all that belongs to it, for good. None if it is not in the store."""
        summary = self.summary(conversation_id)
        if summary is not None:
            with self._connected("write to") as connection:
                with deletion.writing(connection):
                    deletion.mark(connection, summary.id)
                self._deleted.add([summary.id])
                deletion.erase(connection, summary.id)
                space.empty_log(connection)
        return summary

    def known_mutes(self) -> Sequence[Mute]:
        """Answered from memory. Another process's change is known within about a second."""
        return self._mutes.current

    def mutes(self) -> Sequence[Mute]:
        """The stored mutes, newest first."""
        with self._connected("read") as connection:
            self._mutes.refresh(connection)
        return self._mutes.current

    def mute(self, mute: Mute) -> Mute:
        """Stores a mute, and returns it with its id."""
        with self._connected("write to") as connection:
            return self._mutes.add(connection, mute)

    def unmute(self, mute_id: str) -> bool:
        """False if no mute has this id."""
        with self._connected("write to") as connection:
            return self._mutes.remove(connection, codec.name(mute_id))

    def conversations(
        self, *, agent: str | None = None, order: Order = Order.RECENT, limit: int = 50, cursor: str | None = None
    ) -> Page:
        with self._reading() as connection:
            return queries.page(connection, Filter(agent=agent), order, limit, cursor)

    def search(self, wanted: Filter, order: Order, limit: int, cursor: str | None = None, skip: int = 0) -> Page:
        with self._reading() as connection:
            return queries.page(connection, wanted, order, limit, cursor, skip)

    def matches(self, wanted: Filter) -> int:
        """How many conversations match, counted up to one more than `COUNTED_MATCHES`."""
        with self._reading() as connection:
            return queries.matches(connection, wanted)

    def counts(self) -> list[ConversationCount]:
        """How many of the latest conversations each agent and model has, at each severity."""
        with self._reading() as connection:
            return totals.counts(connection)

    def agent_names(self) -> list[str]:
        with self._reading() as connection:
            return totals.agent_names(connection)

    def ruled_turns(self, agent: str | None = None) -> list[RuledTurn]:
        """The verdicts of the latest turns."""
        with self._reading() as connection:
            return totals.ruled_turns(connection, agent)

    def summary(self, conversation_id: str) -> Summary | None:
        with self._reading() as connection:
            return queries.summary(connection, conversation_id)

    def conversation(self, conversation_id: str) -> tuple[Summary, list[Raw]] | None:
        """Its summary, and the JSON record of the latest attempt at each turn."""
        with self._reading() as connection:
            return queries.conversation(connection, conversation_id)

    def history(self, summary: Summary) -> list[TurnRecord]:
        """Every attempt at each of a conversation's turns."""
        with self._reading() as connection:
            return queries.history(connection, summary)

    def peers(self, summary: Summary) -> list[TurnRecord]:
        """Turns of the other conversations of its agent and model, to pool verdicts with."""
        with self._reading() as connection:
            return queries.peers(connection, summary)

    def latest_turns(self, agent: str | None) -> list[TurnRecord]:
        """The records of the latest `LATEST_TURNS` turns, of one agent or of all."""
        with self._reading() as connection:
            return queries.latest_turns(connection, agent)

    def trials(self, *, agent: str | None = None, model: str | None = None) -> list[TurnVerdicts]:
        """The latest tested turns of the conversations in a holdout's two groups."""
        with self._reading() as connection:
            return queries.trials(connection, agent, model)

    def segments(self, wanted: Selection) -> Segments:
        """The sums of the latest conversations that match, for one side of a comparison."""
        with self._reading() as connection:
            return segments.selected(connection, wanted)

    def versions(self, agent: str | None = None) -> list[Version]:
        """The prompt versions of the latest conversations, newest first."""
        with self._reading() as connection:
            return segments.versions(connection, agent)

    def sizes(self, model: str) -> list[int]:
        """The context sizes of a model's latest turns."""
        with self._reading() as connection:
            return queries.sizes(connection, model)

    def turn(self, turn_id: str) -> Raw | None:
        """A turn's JSON record."""
        with self._reading() as connection:
            return queries.turn(connection, turn_id)

    def turn_detail(self, turn_id: str) -> TurnDetail | None:
        """All that a turn's page shows."""
        with self._reading() as connection:
            return layouts.detail(connection, turn_id)

    def bodies(self, turn_id: str) -> tuple[bytes | None, bytes | None]:
        """A turn's request and response, where they were captured."""
        with self._reading() as connection:
            return queries.turn_bodies(connection, turn_id)

    def original(self, handle: str) -> bytes | None:
        """A trimmed result in full."""
        with self._reading() as connection:
            return originals.fetch(connection, handle)

    def _write(self, reports: Sequence[Report]) -> None:
        if self._maintenance is not None:
            try:
                self._access.reopen()  # a deleted file would take these turns without complaint
            except StoreError:
                self._access.required()
        reports = [report for report in reports if report.record.conversation not in self._deleted]
        if not reports:
            return
        with self._access.required().main.connect() as connection:
            batch.write(connection, reports, with_states=self.shared is None)
            # A deletion that began during the write, or in another process, may have missed these rows.
            for late in deletion.marked(connection, {report.record.conversation for report in reports}):
                self._deleted.add([late])
                deletion.erase(connection, late)

    def _write_failed(self, error: BaseException) -> None:
        if self._on_error is None:
            self._unreported = error
        self._report("store", error)

    def _report(self, stage: str, error: BaseException) -> None:
        self._access.note(error)
        # A fault in a handler must not end the writer's thread.
        with suppress(Exception):
            if self._on_error is not None:
                self._on_error(stage, error)
            if words := advice(error, self._file):
                self._warn(words)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        """One snapshot, which holds every turn saved so far unless writing is failing."""
        if self.healthy:
            self._writer.flush(WAIT_SECONDS)
        with self._connected("read") as connection:
            sql.begin_reading(connection)
            yield connection

    @contextmanager
    def _connected(self, verb: str) -> Iterator[Connection]:
        try:
            with self._access.required().main.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            self._report("store", error)
            raise StoreError(f"Cannot {verb} the store: {cause_of(error)}.") from error

    @contextmanager
    def _absent_on_fault(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            self._report("archive", error)
            if self._on_error is None:
                raise StoreError(f"Cannot read the store: {cause_of(error)}.") from error
