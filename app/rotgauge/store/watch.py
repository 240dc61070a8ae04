"""Notices when a SQLite file is deleted, replaced or damaged, and keeps SQLite from making that worse.

The file is never opened but through SQLite: closing any other descriptor would release this process's locks on it.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from rotgauge.settings import folder_lock

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def code_of(error: BaseException | None) -> int | None:
    """SQLite's primary result code, through whatever wraps it."""
    while error is not None:
        if (code := getattr(error, "sqlite_errorcode", None)) is not None:
            return int(code) & 0xFF
        error = error.__cause__
    return None


def is_damage(error: BaseException) -> bool:
    return code_of(error) in _DAMAGE


class Watch:
    """Detects a deleted or corrupt SQLite file, through a read-only connection that it keeps open.

    The last connection to close copies the log into the file, even into a damaged one. This one stays open while the
    others close, and cannot write. It also keeps the file's inode from being given to another file.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = Path(f"{path}-wal")
        self._reader: sqlite3.Connection | None = None
        self._inodes: tuple[int | None, int | None] = (None, None)
        self._damaged_as: tuple[int, ...] | None = None

    def hold(self, thorough: bool = False) -> None:
        """Raises `sqlite3.Error` if the file is damaged. Only `thorough` reads more than its start."""
        self.release()
        self._damaged_as = None
        self._inodes = (_inode(self._path), None)
        if self._inodes[0] is None:
            return
        try:
            self._reader = self._connect("mode=ro")
            self._reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
            if thorough and self._reader.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                damage = sqlite3.DatabaseError("database disk image is malformed")
                damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
                raise damage
        except sqlite3.Error as error:
            if is_damage(error):
                raise
        finally:
            self._inodes = (self._inodes[0], _inode(self._log))
        self.check_header()

    def release(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def check_header(self) -> None:
        """Open connections read from their caches and the log, and would not see that the file was overwritten."""
        try:
            with closing(self._connect("immutable=1&mode=ro")) as connection:
                connection.execute("PRAGMA schema_version").fetchall()
        except sqlite3.Error as error:
            # Read without locks, a sound file can seem corrupt in the middle of a checkpoint, but never foreign.
            if code_of(error) == sqlite3.SQLITE_NOTADB:
                raise

    def file_is_gone(self) -> bool:
        """The path no longer leads to what is open."""
        return _inode(self._path) != self._inodes[0]

    def log_is_gone(self) -> bool:
        return self._inodes[1] is not None and _inode(self._log) != self._inodes[1]

    def mark_damaged(self) -> None:
        self._damaged_as = _version(self._path)

    def is_as_damaged(self) -> bool:
        return self._damaged_as is not None and self._damaged_as == _version(self._path)

    def set_log_aside(self) -> None:
        """SQLite would apply the old file's log to the file that took its place, or delete it."""
        # Several workers notice together, and none may move the new log that another has just made.
        with suppress(OSError), folder_lock(self._path.parent):
            if self._inodes[1] is not None and self.file_is_gone() and not self.log_is_gone():
                Path(f"{self._path}-shm").unlink(missing_ok=True)
                self._log.replace(f"{self._log}.old")

    def _connect(self, options: str) -> sqlite3.Connection:
        return sqlite3.connect(f"{self._path.as_uri()}?{options}", uri=True, timeout=0.1, check_same_thread=False)


def _inode(path: Path) -> int | None:
    """None for an empty database too: there is nothing in it to guard."""
    version = _version(path)
    return version[0] if version and (version[1] or path.name.endswith("-wal")) else None


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
