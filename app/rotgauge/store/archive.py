"""Loads a conversation's state when it is not in memory. The engine waits, so each query has a time limit."""

import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import cast

from sqlalchemy import Connection, Engine

from rotgauge.model.conversation import Conversation
from rotgauge.store import batch, codec, sql

WAIT_SECONDS = 0.1
PER_MARK = 8
"""A mark that thousands of conversations share, as a common first message is, costs no more than a rare one."""
MAX_FOUND = 64


def find(engine: Engine, marks: Collection[int]) -> list[Conversation]:
    with _with_time_limit(engine) as connection:
        blobs = states_marked(connection, marks)
    return [state for blob in blobs if (state := codec.decode_state(blob)) is not None]


def load(engine: Engine, conversation_id: str) -> Conversation | None:
    with _with_time_limit(engine) as connection:
        blob = state_of(connection, conversation_id)
    return None if blob is None else codec.decode_state(blob)


def states_marked(connection: Connection, marks: Collection[int]) -> list[bytes]:
    """Newest first."""
    wanted = list(marks)
    found: dict[str, tuple[float, bytes]] = {}
    latest = f"SELECT m.conversation FROM marks m WHERE m.mark = wanted.column1 ORDER BY m.added DESC LIMIT {PER_MARK}"
    # SQLite has no LATERAL, and PostgreSQL would run its form once for every conversation.
    joined = f"conversations c WHERE c.id IN ({latest})" if sql.is_sqlite(connection) else f"LATERAL ({latest}) c (id)"
    for start in range(0, len(wanted), batch.MAX_ROWS):
        chunk = wanted[start : start + batch.MAX_ROWS]
        rows = sql.run(
            connection,
            "SELECT conversation, updated, state FROM states WHERE conversation IN ("
            f"SELECT c.id FROM (VALUES {batch.placeholders(len(chunk), 1)}) AS wanted CROSS JOIN {joined}"
            f") ORDER BY updated DESC LIMIT {MAX_FOUND}",
            chunk,
        )
        found |= {row.conversation: (row.updated, row.state) for row in rows}
    return [blob for _, blob in sorted(found.values(), key=lambda row: row[0], reverse=True)[:MAX_FOUND]]


def state_of(connection: Connection, conversation_id: str) -> bytes | None:
    statement = "SELECT state FROM states WHERE conversation = ?"
    blob: bytes | None = sql.run(connection, statement, (codec.name(conversation_id),)).scalar()
    return blob


@contextmanager
def _with_time_limit(engine: Engine) -> Iterator[Connection]:
    """A connection whose statements are interrupted when the time is up."""
    with engine.connect() as connection:
        if sql.is_sqlite(connection):  # PostgreSQL's have a time limit of their own
            deadline = time.monotonic() + WAIT_SECONDS
            driver = cast(sqlite3.Connection, connection.connection.driver_connection)
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        yield connection
