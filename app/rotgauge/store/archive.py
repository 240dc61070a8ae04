"""Reads the state of conversations for the engine, which is waiting."""

import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import cast

from sqlalchemy import Connection, Engine

from rotgauge.model.conversation import Conversation
from rotgauge.store import batch, codec

WAIT_SECONDS = 0.1
PER_MARK = 8
"""A mark that thousands of conversations share, as a common first message is, costs no more than a rare one."""
MAX_FOUND = 64


def find(engine: Engine, marks: Collection[int]) -> list[Conversation]:
    wanted = list(marks)
    found: dict[str, tuple[float, bytes]] = {}
    with _briefly(engine) as connection:
        for start in range(0, len(wanted), batch.MAX_ROWS):
            chunk = tuple(wanted[start : start + batch.MAX_ROWS])
            rows = connection.exec_driver_sql(
                "SELECT conversation, updated, state FROM states WHERE conversation IN ("
                f"SELECT c.id FROM (VALUES {batch.placeholders(len(chunk), 1)}) AS wanted CROSS JOIN conversations c "
                "WHERE c.id IN (SELECT m.conversation FROM marks m WHERE m.mark = wanted.column1 "
                f"ORDER BY m.added DESC LIMIT {PER_MARK})) ORDER BY updated DESC LIMIT {MAX_FOUND}",
                chunk,
            )
            found |= {owner: (updated, state) for owner, updated, state in rows}
    newest = sorted(found.values(), key=lambda row: row[0], reverse=True)[:MAX_FOUND]
    return [state for _, blob in newest if (state := codec.decode_state(blob)) is not None]


def load(engine: Engine, conversation_id: str) -> Conversation | None:
    with _briefly(engine) as connection:
        statement = "SELECT state FROM states WHERE conversation = ?"
        blob = connection.exec_driver_sql(statement, (codec.name(conversation_id),)).scalar()
    return None if blob is None else codec.decode_state(blob)


@contextmanager
def _briefly(engine: Engine) -> Iterator[Connection]:
    """A connection whose statements are interrupted when the time is up."""
    with engine.connect() as connection:
        deadline = time.monotonic() + WAIT_SECONDS
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        yield connection
