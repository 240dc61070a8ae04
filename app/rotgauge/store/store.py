"""The store as the other packages see it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

from msgspec import Raw
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from rotgauge.diagnosis import Tally
from rotgauge.model.comparison import Trial
from rotgauge.model.conversation import Conversation
from rotgauge.model.layout import TurnDetail
from rotgauge.model.record import Report, TurnRecord
from rotgauge.settings import Settings
from rotgauge.store import archive, batch, database, layouts, originals, queries, totals
from rotgauge.store.errors import StoreError, cause_of
from rotgauge.store.queries import Filter, Order, Page, Summary
from rotgauge.store.totals import Headcount
from rotgauge.store.writer import QUEUE_BYTES, Writer

WAIT_SECONDS = 2.0
"""For a lock, and for the queue before a read."""


class Store:
    """Safe to call from any thread.

    Faults in writing and in the archive go to `on_error(stage, error)`. With no `on_error`, an archive read raises
    `StoreError`, and a write's fault is raised by the next `flush`.
    """

    def __init__(
        self,
        settings: Settings,
        on_error: Callable[[str, BaseException], None] | None = None,
        *,
        queue_bytes: int = QUEUE_BYTES,
    ) -> None:
        self.path = database.locate(settings)
        database.prepare(self.path)
        self._on_error = on_error
        self._unreported: BaseException | None = None
        self._pool = database.connect(self.path, WAIT_SECONDS)
        # A pool of its own, so that the engine never waits behind the API's readers.
        self._archive = database.connect(self.path, archive.WAIT_SECONDS)
        self._keeping = database.connect(self.path, originals.WAIT_SECONDS)
        self.originals = originals.StoredOriginals(self._keeping, self._write_failed)
        """Where `trim` commits what it takes out."""
        self._writer = Writer(self._write, self._write_failed, queue_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def healthy(self) -> bool:
        """The last write succeeded."""
        return self._writer.healthy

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
        self._writer.close()
        self._keeping.dispose()
        self._archive.dispose()
        self._pool.dispose()

    def find(self, marks: Collection[int]) -> Sequence[Conversation]:
        """The conversations that last took each of these marks, newest first."""
        with self._absent_on_fault():
            return archive.find(self._archive, marks) if marks else []
        return []

    def load(self, conversation_id: str) -> Conversation | None:
        with self._absent_on_fault():
            return archive.load(self._archive, conversation_id)
        return None

    def conversations(
        self, *, agent: str | None = None, order: Order = Order.RECENT, limit: int = 50, cursor: str | None = None
    ) -> Page:
        with self._reading() as connection:
            return queries.page(connection, Filter(agent=agent), order, limit, cursor)

    def search(self, wanted: Filter, order: Order, limit: int, cursor: str | None = None) -> Page:
        with self._reading() as connection:
            return queries.page(connection, wanted, order, limit, cursor)

    def census(self) -> list[Headcount]:
        """How many of the latest conversations each agent and model has, at each severity."""
        with self._reading() as connection:
            return totals.census(connection)

    def tallies(self, agent: str | None = None) -> list[Tally]:
        """The verdicts of the latest turns, by agent, model, context size and treatment."""
        with self._reading() as connection:
            return totals.tallies(connection, agent)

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

    def trials(self, *, agent: str | None = None, model: str | None = None) -> list[Trial]:
        """The latest tested turns of the conversations in a holdout's two groups."""
        with self._reading() as connection:
            return queries.trials(connection, agent, model)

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
        with self._pool.connect() as connection:
            batch.write(connection, reports)

    def _write_failed(self, error: BaseException) -> None:
        if self._on_error is None:
            self._unreported = error
            return
        # A fault in the handler must not end the writer's thread.
        with suppress(Exception):
            self._on_error("store", error)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        """One snapshot, which holds every turn saved so far unless writing is failing."""
        if self.healthy:
            self._writer.flush(WAIT_SECONDS)
        try:
            with self._pool.connect() as connection:
                connection.exec_driver_sql("BEGIN")
                yield connection
        except SQLAlchemyError as error:
            if self._on_error is not None:
                self._on_error("store", error)
            raise StoreError(f"Cannot read the store: {cause_of(error)}.") from error

    @contextmanager
    def _absent_on_fault(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            if self._on_error is None:
                raise StoreError(f"Cannot read the store: {cause_of(error)}.") from error
            self._on_error("archive", error)
