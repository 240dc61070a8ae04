"""Stores which edits each request to a signing model had. A row lasts as long as its conversation."""

import time
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
from sqlalchemy import Connection, exists, select, text
from sqlalchemy.exc import SQLAlchemyError

from rotgauge.model.ports import UnreachableError
from rotgauge.model.signed import Delta, SentVersion
from rotgauge.store import sql
from rotgauge.store.pools import Access
from rotgauge.store.schema import sent_versions

PAUSE_SECONDS = 2.0
"""After a fault, so that a locked or absent database does not hold up every request in turn."""
_MOST_AT_ONCE = 1000

_ADD = text(
    "INSERT INTO sent_versions (history, version, conversation, used, delta) "
    "VALUES (:history, :version, :conversation, :used, :delta) "
    "ON CONFLICT (history, version) DO UPDATE SET used = excluded.used, conversation = CASE "
    "WHEN excluded.conversation = '' THEN sent_versions.conversation ELSE excluded.conversation END"
)
_deltas = msgspec.msgpack.Decoder(Delta)


class StoredVersions:
    """The store's `SentVersions`. Any thread may use it."""

    def __init__(self, access: Access, deleted: Container[str], on_error: Callable[[BaseException], None]) -> None:
        self.in_use = False
        self._access = access
        self._deleted = deleted
        self._on_error = on_error
        self._paused_until = {"read": 0.0, "write": 0.0}
        with suppress(UnreachableError), self._connected("read") as connection:
            self.look(connection)

    def look(self, connection: Connection) -> None:
        """Notices the rows of another replica, and that retention took the last."""
        self.in_use = bool(connection.scalar(select(exists(select(sent_versions.c.history)))))

    def find(self, histories: Collection[int]) -> list[SentVersion]:
        wanted, found = list(histories), []
        with self._connected("read") as connection:
            for start in range(0, len(wanted), _MOST_AT_ONCE):
                among = sent_versions.c.history.in_(wanted[start : start + _MOST_AT_ONCE])
                for row in connection.execute(select(sent_versions).where(among)):
                    found.append(SentVersion(row.history, row.version, row.conversation, _decoded(row.delta)))
        return found

    def add(self, sent: Sequence[SentVersion]) -> None:
        rows = [
            msgspec.structs.asdict(one)
            | {"used": time.time(), "delta": one.delta and msgspec.msgpack.encode(one.delta)}
            for one in sent
            if one.conversation not in self._deleted
        ]
        if rows:
            with self._connected("write") as connection:
                sql.begin_writing(connection)
                connection.execute(_ADD, rows)
                connection.commit()
            self.in_use = True

    @contextmanager
    def _connected(self, purpose: str) -> Iterator[Connection]:
        pools = self._access.pools
        if pools is None or time.monotonic() < self._paused_until[purpose]:
            raise UnreachableError
        try:
            with pools.remedies.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            self._paused_until[purpose] = time.monotonic() + PAUSE_SECONDS
            self._on_error(error)
            raise UnreachableError from error


def _decoded(blob: bytes | None) -> Delta | None:
    """A damaged one counts as missing."""
    try:
        return _deltas.decode(blob) if blob else None
    except msgspec.MsgspecError:
        return None
