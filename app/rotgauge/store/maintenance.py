"""The background thread that reopens a failed database, notices other processes' changes, and applies retention."""

import threading
import time
from collections.abc import Iterator

from sqlalchemy import Connection

from rotgauge.store import deletion, space, sql
from rotgauge.store.mutes import MuteTable
from rotgauge.store.pools import Access, OnError
from rotgauge.store.retention import Retention
from rotgauge.store.sent_versions import StoredVersions

TICK_SECONDS = 1.0
SWEEP_SECONDS = 60.0
"""Between the looks that read many rows."""
PAUSE_SECONDS = 0.03
"""Between two steps. SQLite's lock is not fair, and a waiting writer looks for it only now and then."""
_OVERLAP_SECONDS = 60
"""Another replica's clock may be behind, and its mark committed late."""


class Maintenance:
    """Starts that thread, which runs about once a second until `close`."""

    def __init__(
        self,
        access: Access,
        retention: Retention,
        deleted: deletion.Deleted,
        sent: StoredVersions,
        mutes: MuteTable,
        on_error: OnError,
    ) -> None:
        self._sent = sent
        self._mutes = mutes
        self._access = access
        self._retention = retention
        self._deleted = deleted
        self._on_error = on_error
        self._followed = time.time()
        self._sweep_at = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="rotgauge-upkeep", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(TICK_SECONDS):
            try:
                self._access.reopen()
                with self._access.required().main.connect() as connection:
                    for _ in self._round(connection):
                        if self._stopping.wait(PAUSE_SECONDS):
                            return
                        self._access.required()  # another thread may have met damage
            except Exception as error:
                self._on_error(error)

    def _round(self, connection: Connection) -> Iterator[None]:
        now = time.time()
        self._deleted.add(deletion.marked_since(connection, self._followed - _OVERLAP_SECONDS))
        self._followed = now
        self._sent.look(connection)
        self._mutes.refresh(connection)
        yield from self._retention.by_age(connection, now)
        sweeps = time.monotonic() >= self._sweep_at
        if sweeps or sql.is_sqlite(connection):
            yield from self._retention.by_size(connection, now)
        if sweeps:
            yield from self._retention.tidy(connection, now)
            self._sweep_at = time.monotonic() + SWEEP_SECONDS
        while space.hand_back(connection):
            yield
