"""The originals of trimmed results. Each is stored once, and stays while any conversation that holds it is kept."""

import hmac
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from cachetools import LRUCache
from sqlalchemy import Connection, Engine, delete, exists, select, text
from sqlalchemy.exc import SQLAlchemyError

from rotgauge.model.originals import HANDLE_DIGITS, HANDLE_PREFIX
from rotgauge.store import codec, sql
from rotgauge.store.errors import StoreError, cause_of
from rotgauge.store.schema import conversations, holdings, originals, secrets
from rotgauge.text import unicode

WAIT_SECONDS = 0.5
"""For the write lock. A request is waiting."""
PAUSE_SECONDS = 2.0
"""After a failed write, so that a locked database does not hold up every request in turn."""
RENEW_SECONDS = 3600
GRACE_SECONDS = 24 * 3600
"""How long a holding outlasts its last use when its conversation is not in the store, or not yet."""
_REMEMBERED = 50_000
_MOST_AT_ONCE = 1000

_ADD = text("INSERT INTO originals (handle, body) VALUES (:handle, :body) ON CONFLICT DO NOTHING")
_HOLD = text(
    "INSERT INTO holdings (handle, conversation, used) VALUES (:handle, :conversation, :used) "
    "ON CONFLICT (handle, conversation) DO UPDATE SET used = excluded.used"
)


class StoredOriginals:
    """Saves tool results under handles. A handle is an HMAC of the text, so it cannot be guessed."""

    def __init__(self, pool: Engine, on_error: Callable[[BaseException], None]) -> None:
        self._pool = pool
        self._on_error = on_error
        self._lock = threading.Lock()
        self._held: LRUCache[tuple[str, str], float] = LRUCache(_REMEMBERED)
        """When each conversation's hold on a handle was last written."""
        self._paused_until = 0.0
        self._swept = 0.0
        try:
            with pool.connect() as connection:
                named = select(secrets.c.value).where(secrets.c.name == "handles")
                self._secret: bytes = connection.execute(named).scalar_one()
        except SQLAlchemyError as error:
            pool.dispose()
            raise StoreError(f"Cannot read the store: {cause_of(error)}.") from error

    def handle(self, text: str) -> str:
        return HANDLE_PREFIX + hmac.digest(self._secret, unicode.encode_exact(text), "sha256").hex()[:HANDLE_DIGITS]

    def keep(self, conversation: str, texts: Mapping[str, str]) -> Collection[str]:
        """If the database fails, those stored before are still given, so that the prompt's prefix stays as it was."""
        now = time.time()
        with self._lock:
            due = [handle for handle in texts if self._held.get((conversation, handle), 0) < now - RENEW_SECONDS]
            if not due or self._written(conversation, {handle: texts[handle] for handle in sorted(due)}, now):
                return texts.keys()
            kept = {handle for handle in texts if (conversation, handle) in self._held}
        with suppress(SQLAlchemyError), self._pool.connect() as connection:
            kept |= _present(connection, due)
        return kept

    def _written(self, conversation: str, texts: Mapping[str, str], now: float) -> bool:
        if time.monotonic() < self._paused_until:
            return False
        try:
            with self._pool.connect() as connection:
                sql.begin_writing(connection)
                present = _present(connection, list(texts))
                new = [
                    {"handle": h, "body": codec.compress(unicode.encode_exact(t))}
                    for h, t in texts.items()
                    if h not in present
                ]
                if new:
                    connection.execute(_ADD, new)
                connection.execute(_HOLD, [{"handle": h, "conversation": conversation, "used": now} for h in texts])
                if sweeps := self._swept < now - RENEW_SECONDS:
                    sweep(connection, now - GRACE_SECONDS)
                connection.commit()
        except SQLAlchemyError as error:
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            self._on_error(error)
            return False
        self._swept = now if sweeps else self._swept
        self._held.update({(conversation, handle): now for handle in texts})
        return True


def fetch(connection: Connection, handle: str) -> bytes | None:
    return codec.decompress(connection.scalar(select(originals.c.body).where(originals.c.handle == codec.name(handle))))


def sweep(connection: Connection, unused_since: float) -> None:
    """Deletes the originals whose conversations are all gone."""
    is_kept = exists().where(conversations.c.id == holdings.c.conversation)
    connection.execute(delete(holdings).where(holdings.c.used < unused_since, ~is_kept))
    connection.execute(delete(originals).where(~exists().where(holdings.c.handle == originals.c.handle)))


def _present(connection: Connection, handles: list[str]) -> set[str]:
    found: set[str] = set()
    for start in range(0, len(handles), _MOST_AT_ONCE):
        wanted = originals.c.handle.in_(handles[start : start + _MOST_AT_ONCE])
        found.update(connection.scalars(select(originals.c.handle).where(wanted)))
    return found
