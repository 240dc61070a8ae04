"""Keeps the store within its age and size, a short transaction at a time.

A conversation loses its earliest turns first, and up to 63 turns after the cut lose the message list on their pages.

SQLite's `-wal` file takes up to 32 MB beyond the limit, or more during another program's long read.
"""

import time
from collections.abc import Iterator

from sqlalchemy import Connection, delete, exists, func, select

from rotgauge.store import deletion, judge_answers, originals, space, sql
from rotgauge.store.schema import conversations, deletions, holdings, sent_versions

STEP_SECONDS = 0.03
"""About how long one step holds the write lock."""
TURNS_AT_ONCE = 8
"""Between two looks at the size and the clock."""


class Retention:
    """Deletes the oldest data until the store is within `retention_age` and `retention_size`.

    Each method that yields does so between transactions, where the caller may pause or stop.
    """

    def __init__(self, age: float | None, size: int | None, deleted: deletion.Deleted) -> None:
        self._age = age
        self._size = size
        self._deleted = deleted

    def by_age(self, connection: Connection, now: float) -> Iterator[None]:
        if self._age is None:
            return
        before = now - self._age
        while judge_answers.has_older(connection, before):
            with deletion.writing(connection):
                judge_answers.drop_older(connection, before)
            yield
        while _oldest(connection, before):
            with deletion.writing(connection):
                deadline = time.monotonic() + STEP_SECONDS
                while oldest := _oldest(connection, before):
                    self._cut(connection, oldest, now)
                    if time.monotonic() > deadline:
                        break
            yield

    def by_size(self, connection: Connection, now: float) -> Iterator[None]:
        if self._size is None:
            return
        used = space.used(connection)
        # The oldest data goes first, and that may be answers of the judge.
        while used > self._size and judge_answers.has_older(connection, since := _oldest_update(connection, now)):
            with deletion.writing(connection):
                judge_answers.drop_older(connection, since)
            used = space.used(connection)
            yield
        while used > self._size and _oldest(connection):
            with deletion.writing(connection):
                deadline = time.monotonic() + STEP_SECONDS
                if sql.is_sqlite(connection):
                    used = space.used(connection)  # another worker may have made room
                while used > self._size and (oldest := _oldest(connection)):
                    used = self._used_after_cut(connection, oldest, now, used)
                    if time.monotonic() > deadline:
                        break
            yield

    def tidy(self, connection: Connection, now: float) -> Iterator[None]:
        """Finishes interrupted deletions, and drops old marks and what belongs to turns that were never stored."""
        for conversation_id in deletion.unfinished(connection):
            deletion.erase(connection, conversation_id)
            yield
        spent = deletions.c.time < now - deletion.MARK_SECONDS
        unused_since = now - originals.GRACE_SECONDS
        is_stored = exists().where(conversations.c.id == holdings.c.conversation)
        stray = select(holdings.c.handle).where(holdings.c.used < unused_since, ~is_stored)
        has_owner = exists().where(conversations.c.id == sent_versions.c.conversation)
        ownerless = (sent_versions.c.used < unused_since) & ~has_owner
        if connection.scalar(select(exists().where(spent) | stray.exists() | exists().where(ownerless))):
            with deletion.writing(connection):
                connection.execute(delete(deletions).where(spent))
                connection.execute(delete(sent_versions).where(ownerless))
                originals.sweep(connection, unused_since)

    def _used_after_cut(self, connection: Connection, conversation_id: str, now: float, used: int) -> int:
        if sql.is_sqlite(connection):
            self._cut(connection, conversation_id, now)
            return space.used(connection)
        used -= space.row_bytes(connection, conversation_id)
        self._cut(connection, conversation_id, now)
        return used + space.row_bytes(connection, conversation_id)

    def _cut(self, connection: Connection, conversation_id: str, now: float) -> None:
        """Earliest turns first, so that one conversation which fills the store alone can go on."""
        if deletion.shorten(connection, conversation_id, TURNS_AT_ONCE):
            return
        # `trim` trusts a recent holding without looking, and would give out handles to originals that are gone.
        is_trusted = holdings.c.used > now - originals.RENEW_SECONDS
        if connection.scalar(select(exists().where(holdings.c.conversation == conversation_id, is_trusted))):
            deletion.mark(connection, conversation_id)
            self._deleted.add([conversation_id])
        deletion.remove(connection, conversation_id)


def _oldest_update(connection: Connection, now: float) -> float:
    return connection.scalar(select(func.min(conversations.c.updated))) or now


def _oldest(connection: Connection, before: float | None = None) -> str | None:
    table = conversations.c
    oldest = select(table.id).where(*([] if before is None else [table.updated < before]))
    found: str | None = connection.scalar(oldest.order_by(table.updated, table.id).limit(1))
    return found
