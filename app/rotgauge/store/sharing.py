"""Conversation state that workers or replicas share. It is written at once, not through the writer's queue."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from rotgauge.model.conversation import Conversation
from rotgauge.model.ports import UnreachableError, Versioned
from rotgauge.settings import Settings
from rotgauge.store import archive, batch, codec, database, sql
from rotgauge.store.postgres import Server

WAIT_SECONDS = 0.5
"""For a lock."""
PAUSE_SECONDS = 1.0
"""After a fault, so that a database that is away does not hold up every turn. A slow fault earns a longer pause."""
_PAUSE_PER_SECOND_LOST = 5
_ABANDONED_SECONDS = 3600

# Lists leave this row out until the record of a turn fills it in.
_ADD_OWNER = (
    "INSERT INTO conversations (id, agent, started, updated, turns, peak_tokens, severity, last_turn, model, protocol, "
    "tokens, usable) VALUES (?, '', ?, ?, 0, 0, 0, '', '', '', 0, 0) ON CONFLICT DO NOTHING"
)
_ADD = "INSERT INTO states (updated, state, conversation) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_SWAP = "UPDATE states SET updated = ?, state = ? WHERE conversation = ? AND state = ?"


def is_shared(settings: Settings) -> bool:
    return settings.workers > 1 or isinstance(database.locate(settings), Server)


class SharedStates:
    """Reads states, and writes them by compare-and-swap. It also holds each process's report of its backlog."""

    def __init__(self, place: Path | Server, on_error: Callable[[str, BaseException], None] | None) -> None:
        # Others see a commit before it is on the disk, and a crash of the server costs only a partial turn.
        self._pool = database.connect(place, WAIT_SECONDS, durable=False)
        self._on_error = on_error
        self._paused_until = 0.0

    def dispose(self) -> None:
        """Closes its connections. The next call opens a new one."""
        self._pool.dispose()

    def find(self, marks: Collection[int]) -> list[Versioned]:
        with self._connected() as connection:
            blobs = archive.states_marked(connection, marks)
        return [Versioned(state, blob) for blob in blobs if (state := codec.decode_state(blob))]

    def load(self, conversation_id: str) -> Versioned | None:
        with self._connected() as connection:
            blob = archive.state_of(connection, conversation_id)
        state = codec.decode_state(blob) if blob else None
        return Versioned(state, blob) if state and blob else None

    def swap(self, conversation: Conversation, at: float, replaces: bytes | None) -> bytes | None:
        owner, blob = conversation.id, codec.encode_state(conversation)
        with self._connected() as connection:
            sql.begin_writing(connection)
            if replaces is None or not sql.run(connection, _SWAP, (at, blob, owner, replaces)).rowcount:
                # It is new, or was deleted, or someone else has changed it.
                sql.run(connection, _ADD_OWNER, (owner, at, at))
                if not sql.run(connection, _ADD, (at, blob, owner)).rowcount:
                    return None
            batch.replace_marks(connection, [(conversation, at)])
            connection.commit()
        return blob

    def report_backlog(self, process: str, oldest: Mapping[int, float], at: float) -> None:
        with self._connected() as connection:
            sql.begin_writing(connection)
            old = (process, at - _ABANDONED_SECONDS)
            sql.run(connection, "DELETE FROM backlogs WHERE process = ? OR updated < ?", old)
            if oldest:
                row = (process, at, msgspec.json.encode(oldest).decode())
                sql.run(connection, "INSERT INTO backlogs (process, updated, oldest) VALUES (?, ?, ?)", row)
            connection.commit()

    def backlogs(self, except_of: str, since: float) -> list[dict[int, float]]:
        with self._connected() as connection:
            statement = "SELECT oldest FROM backlogs WHERE process <> ? AND updated >= ?"
            rows = sql.run(connection, statement, (except_of, since)).scalars().all()
        return [msgspec.json.decode(row, type=dict[int, float]) for row in rows]

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        began = time.monotonic()
        if began < self._paused_until:
            raise UnreachableError
        try:
            with self._pool.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            now = time.monotonic()
            self._paused_until = now + max(PAUSE_SECONDS, (now - began) * _PAUSE_PER_SECOND_LOST)
            if self._on_error is not None:
                with suppress(Exception):
                    self._on_error("store", error)
            raise UnreachableError from error
