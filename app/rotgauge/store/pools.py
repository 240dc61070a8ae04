"""Opens the database's connection pools, and reopens them after the database fails or is replaced."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rotgauge.store import archive, database, originals, sharing
from rotgauge.store.errors import GoneError, StoreError, UnavailableError, cause_of
from rotgauge.store.watch import Watch, is_damage

OnError = Callable[[BaseException], None]

_SETTINGS_ERRORS = (type(None), PermissionError, NotADirectoryError)
"""The causes that lie in the settings, and will not pass by themselves."""


class Pools:
    """A pool for each use of an open database: records, the engine's reads, remedies and shared state."""

    def __init__(self, place: Path | database.Server, wait: float, on_error: OnError) -> None:
        database.prepare(place)
        self.main = database.connect(place, wait)
        # A pool of its own, so that the engine never waits behind the API's readers.
        self.archive = database.connect(place, archive.WAIT_SECONDS)
        self.remedies = database.connect(place, originals.WAIT_SECONDS)
        """For what a request waits to have committed."""
        self.originals = originals.StoredOriginals(self.remedies, on_error)
        self.shared = sharing.SharedStates(place, lambda _, error: on_error(error))

    def close(self) -> None:
        for pool in (self.remedies, self.shared, self.archive, self.main):
            pool.dispose()


class Access:
    """Hands out the pools while the database is usable. Only `reopen` and `close` wait for a lock."""

    def __init__(self, place: Path | database.Server, wait: float, on_error: OnError) -> None:
        self._place = place
        self._wait = wait
        self._on_error = on_error
        self._watch = Watch(place) if isinstance(place, Path) else None
        self._pools: Pools | None = None
        self._fault: BaseException | None = None
        self._lock = threading.Lock()

    @property
    def pools(self) -> Pools | None:
        return self._pools if self._fault is None else None

    def required(self) -> Pools:
        pools, fault = self._pools, self._fault
        if pools is None or fault is not None:
            why = "it is not open" if fault is None else cause_of(fault)
            raise UnavailableError(f"Cannot open the store at {self._place}: {why}.") from fault
        return pools

    def note(self, error: BaseException) -> None:
        """Once a file has shown damage, nothing more is written to it."""
        if self.pools is not None and is_damage(error) and not isinstance(error, UnavailableError):
            self._fault = error

    def reopen(self) -> None:
        """Opens the database if it is not open, or is no longer the one at its path.

        Raises `UnavailableError` for a fault that may pass, and `StoreError` for one in the settings.
        """
        with self._lock:
            if self._pools is not None and self._watch is not None:
                self._inspect(self._watch)
            if self._pools is None and not (self._watch and self._watch.is_as_damaged()):
                self._open()
        self.required()

    def close(self) -> None:
        with self._lock:
            if self._watch is not None and self._pools is not None:
                self._look_for_damage(self._watch)
                if self._fault is None:
                    self._watch.release()  # so that the last of the others folds the log into the file
            self._shut()
            if self._watch is not None:
                self._watch.release()

    def _inspect(self, watch: Watch) -> None:
        self._look_for_damage(watch)
        if watch.file_is_gone():
            self._shut()
            self._fault = None
            self._on_error(GoneError())
        elif self._fault is not None:
            self._shut()
            watch.mark_damaged()
        elif watch.log_is_gone():
            watch.release()  # the deleted log is still open, and closing folds it into the file
            self._shut()
            self._on_error(GoneError())

    def _look_for_damage(self, watch: Watch) -> None:
        try:
            watch.check_header()
        except sqlite3.Error as error:
            self._fault = error

    def _open(self) -> None:
        watch, was_damaged = self._watch, self._fault is not None and is_damage(self._fault)
        try:
            if watch is not None:
                watch.set_log_aside()
                watch.hold(thorough=was_damaged)
            self._pools = Pools(self._place, self._wait, self._on_error)
            if watch is not None:
                watch.hold()  # the file may be new
            self._fault = None
        except (StoreError, sqlite3.Error) as error:
            self._shut()
            self._fault = error.__cause__ or error
            if watch is not None and is_damage(error):
                watch.mark_damaged()
            if isinstance(error, StoreError) and isinstance(error.__cause__, _SETTINGS_ERRORS):
                raise

    def _shut(self) -> None:
        pools, self._pools = self._pools, None
        if pools is not None:
            with suppress(sqlite3.Error):
                pools.close()
