"""Deletes conversations, in transactions short enough that a turn's write never waits long.

A row in `deletions` outlives its conversation for a while. It tells every process to forget that conversation, and
every writer to drop its turns.

Other processes follow within about a second, and the id alone is kept for a day to tell them.
"""

import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from cachetools import FIFOCache
from sqlalchemy import Connection, delete, exists, func, select, text

from rotgauge.store import records, sql
from rotgauge.store.schema import conversations, deletions, holdings, judge_answers, originals, sent_versions, turns

MARK_SECONDS = 24 * 3600
TURNS_AT_ONCE = 200
REMEMBERED = 100_000
_HANDLES_AT_ONCE = 1000

_MARK = text("INSERT INTO deletions (conversation, time) VALUES (:conversation, :time) ON CONFLICT DO NOTHING")


class Deleted:
    """The ids that this process knows to be deleted. Asking takes no lock, and does not touch the database."""

    def __init__(self) -> None:
        self._ids: FIFOCache[str, bool] = FIFOCache(REMEMBERED)
        self._lock = threading.Lock()

    def __contains__(self, conversation_id: object) -> bool:
        return conversation_id in self._ids

    def add(self, ids: Iterable[str]) -> None:
        with self._lock:
            self._ids.update(dict.fromkeys(ids, True))


@contextmanager
def writing(connection: Connection) -> Iterator[None]:
    if sql.is_sqlite(connection):
        # Some builds leave deleted text in the file's free space.
        connection.exec_driver_sql("PRAGMA secure_delete = ON").close()
    sql.begin_writing(connection)
    yield
    connection.commit()


def mark(connection: Connection, conversation_id: str) -> None:
    connection.execute(_MARK, {"conversation": conversation_id, "time": time.time()})


def marked(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(select(deletions.c.conversation).where(deletions.c.conversation.in_(ids))))


def marked_since(connection: Connection, moment: float) -> list[str]:
    recent = select(deletions.c.conversation).where(deletions.c.time >= moment)
    return list(connection.scalars(recent.order_by(deletions.c.time.desc()).limit(REMEMBERED)))


def unfinished(connection: Connection) -> list[str]:
    """Those whose process died between marking and erasing."""
    is_stored = exists().where(conversations.c.id == deletions.c.conversation)
    return list(connection.scalars(select(deletions.c.conversation).where(is_stored).limit(TURNS_AT_ONCE)))


def erase(connection: Connection, conversation_id: str) -> None:
    is_gone = False
    while not is_gone:
        with writing(connection):
            is_gone = not shorten(connection, conversation_id, TURNS_AT_ONCE)
            if is_gone:
                remove(connection, conversation_id)


def shorten(connection: Connection, conversation_id: str, most: int) -> bool:
    """Deletes its earliest turns, but never the last one. False if there was none to delete."""
    own = turns.c.conversation == conversation_id
    last = select(func.max(turns.c.number)).where(own).correlate(None).scalar_subquery()
    earliest = select(turns.c.seq).where(own, turns.c.number < last).order_by(turns.c.number).limit(most)
    deleted = connection.execute(delete(turns).where(turns.c.seq.in_(earliest.correlate(None)))).rowcount
    records.drop_unused_lists(connection, conversation_id)
    return deleted > 0


def remove(connection: Connection, conversation_id: str) -> None:
    """Deletes what is left of it, its kept edits, and the originals that no other conversation holds."""
    own = holdings.c.conversation == conversation_id
    handles = list(connection.scalars(select(holdings.c.handle).where(own)))
    connection.execute(delete(conversations).where(conversations.c.id == conversation_id))
    connection.execute(delete(sent_versions).where(sent_versions.c.conversation == conversation_id))
    connection.execute(delete(judge_answers).where(judge_answers.c.conversation == conversation_id))
    if handles:
        connection.execute(delete(holdings).where(own))
    is_held = exists().where(holdings.c.handle == originals.c.handle)
    for start in range(0, len(handles), _HANDLES_AT_ONCE):
        its = originals.c.handle.in_(handles[start : start + _HANDLES_AT_ONCE])
        connection.execute(delete(originals).where(its, ~is_held))
