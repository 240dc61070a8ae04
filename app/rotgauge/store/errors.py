"""The store's exceptions, and the advice that the log gives for each. No text holds a password or a prompt."""

import errno
import sqlite3
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from rotgauge.store.watch import code_of, is_damage

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRESQL_DISK_FULL = "53100"
_POSTGRESQL_LOCKED = "55P03"
_WAITING = "Traffic goes on, and turns wait in memory until the store can be written."


class StoreError(Exception):
    """The store cannot be opened, read or written."""


class QueueFullError(StoreError):
    """Turns came faster than they could be written, and a turn or its bodies were dropped."""


class UnavailableError(StoreError):
    """The database is not open. Its cause says why."""


class GoneError(StoreError):
    """The file was deleted or replaced while it was open."""


class BadCursorError(ValueError):
    """A pagination cursor that the store did not issue."""


def cause_of(error: BaseException) -> str:
    """The driver's or the system's own words, without the statement that SQLAlchemy adds."""
    cause = getattr(error, "orig", error)
    text = (cause.strerror if isinstance(cause, OSError) else None) or str(cause)
    # PostgreSQL's further lines quote the statement and the row.
    return " ".join(text.partition("\n")[0].split()).rstrip(".")


def advice(error: BaseException, path: Path | None) -> str | None:
    """What the operator should do. None for a fault that the operator can do nothing about.

    `path` is None for a database server. The sentences are fixed, so that none can hold a secret.
    """
    store, code = f"The store at {path}" if path else "The store", code_of(error)
    cause = error.__cause__ if isinstance(error.__cause__, OSError | DBAPIError) else error
    state = getattr(getattr(cause, "orig", None), "sqlstate", None)
    if isinstance(error, QueueFullError):
        return "The store's queue is full, so turns or their bodies are being lost. Mend the store, or lower --capture."
    if isinstance(error, GoneError):
        return (
            f"{store} was deleted or replaced while in use. It is opened anew; if that was a mistake, restore a backup."
        )
    if is_damage(error):
        return (
            f"{store} is corrupt, and is left as it is. Move it out of the folder with its -wal and -shm files, and a "
            f"new store is made. {_WAITING}"
        )
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) or state == _POSTGRESQL_LOCKED:
        return f"{store} is locked. End the program that holds a transaction open on it. {_WAITING}"
    if code == sqlite3.SQLITE_FULL or state == _POSTGRESQL_DISK_FULL or getattr(cause, "errno", None) in _NO_ROOM:
        return f"{store} is on a full disk. Free some space, and set --retention-size to what fits. {_WAITING}"
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY) or isinstance(cause, OSError):
        return f"{store} cannot be written. Check that its disk is mounted and has space, and its owner. {_WAITING}"
    if path is None and isinstance(cause, DBAPIError) and (state is None or state.startswith(("08", "28", "57P"))):
        return f"{store} cannot be reached. Check the database server, and the URL in --store. {_WAITING}"
    if isinstance(error, StoreError) and error.__cause__ is None:
        return str(error)
    return None
