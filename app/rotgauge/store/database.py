"""Locates the database, creates its file for the owner alone, connects, and runs the migrations."""

import os
import sqlite3
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from rotgauge.privacy import printable
from rotgauge.settings import Settings
from rotgauge.store import postgres, sql
from rotgauge.store.errors import StoreError, cause_of
from rotgauge.store.postgres import Server as Server

FILE_NAME = "rotgauge.db"
VERSION_TABLE = "rotgauge_version"
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009", "0010", "0011")
"""Every migration, oldest first. It is listed here so that a current database opens without importing Alembic."""

_OPEN_SECONDS = 10
_FORMS = "Give postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///PATH, or leave it out to use the data folder."
_alembic_lock = threading.Lock()
"""Alembic keeps its context in module globals."""


def locate(settings: Settings) -> Path | Server:
    if settings.store is None or not settings.store.get_secret_value():
        return settings.data_dir.expanduser().absolute() / FILE_NAME
    given = settings.store.get_secret_value().strip()
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise StoreError(f"The store is not a URL. {_FORMS}") from None
    if url.get_backend_name() in postgres.SCHEMES:
        # Part of such a password would be taken for the host, which errors name.
        if given.count("@") > (url.username is not None):
            raise StoreError("The store's URL has a stray @. Write each but the one before the host as %40.")
        return Server(url)
    if url.get_backend_name() != "sqlite":
        raise StoreError(f"rotgauge cannot use a {url.get_backend_name()} store. {_FORMS}")
    if url.host or url.query or not url.database or url.database == ":memory:":
        raise StoreError("A SQLite store is a file with no options: sqlite:///relative.db or sqlite:////absolute.db.")
    return Path(url.database).expanduser().absolute()


def connect(path: Path | Server, wait: float, *, durable: bool = True) -> Engine:
    """A pool whose connections wait `wait` seconds for a lock. A transaction starts only with an explicit BEGIN."""
    if isinstance(path, Server):
        return path.connect(wait, durable=durable)

    def open_connection() -> sqlite3.Connection:
        # `mode=rw`: if the file has gone, SQLite must not make an empty one that anybody can read.
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", uri=True, timeout=wait, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in ("foreign_keys = ON", "synchronous = NORMAL", f"journal_size_limit = {32 << 20}"):
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    return create_engine(
        "sqlite://", creator=open_connection, poolclass=QueuePool, pool_timeout=wait, hide_parameters=True
    )


def prepare(path: Path | Server) -> None:
    """Creates or migrates the database, or says why it cannot be used."""
    engine = connect(path, _OPEN_SECONDS)
    try:
        if isinstance(path, Path):
            _create_privately(path)
        with engine.connect() as connection:
            if _revision(connection, path) != REVISIONS[-1]:
                _migrate(connection, path)
    except (OSError, SQLAlchemyError) as error:
        raise StoreError(f"Cannot open the store at {path}: {cause_of(error)}.") from error
    finally:
        engine.dispose()


def _create_privately(path: Path) -> None:
    folder = path.parent
    if folder.is_file():
        raise StoreError(f"Cannot open the store at {path}: {folder} is a file, not a folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that holds other things, or is shared like /tmp, is not ours to close.
    with suppress(PermissionError):
        if not any(folder.iterdir()) and not folder.stat().st_mode & stat.S_ISVTX:
            folder.chmod(0o700)
    # SQLite gives its -wal and -shm files the mode of this one. An existing file is not opened here, as closing it
    # would release the locks of this process's other connections.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    if not os.access(path, os.R_OK | os.W_OK):
        raise StoreError(f"Cannot open the store at {path}: this user may not read and write it.")


def _revision(connection: Connection, path: Path | Server) -> str | None:
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE not in tables:
        if tables:
            raise StoreError(f"{path} is another program's database. Choose {_another(path)}.")
        return None
    revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if revision is not None and revision not in REVISIONS:
        raise StoreError(
            f"The store at {path} was written by a newer rotgauge (schema {printable(str(revision))}; this release "
            f"knows up to {REVISIONS[-1]}). Upgrade rotgauge, or choose {_another(path)}."
        )
    return revision


def _another(path: Path | Server) -> str:
    return "another store or data folder" if isinstance(path, Path) else "an empty database or schema"


def _use_wal(connection: Connection) -> None:
    """SQLite does not wait for the lock that this needs, and another process may be starting too."""
    deadline = time.monotonic() + _OPEN_SECONDS
    while True:
        try:
            # Space can be handed back after a deletion only if this is set before the first table is made.
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            return
        except OperationalError as error:
            if "locked" not in cause_of(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _migrate(connection: Connection, path: Path | Server) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with _alembic_lock:
        # All or nothing, and one process at a time: a second finds the work done.
        if sql.is_sqlite(connection):
            _use_wal(connection)
            # Rebuilding a table drops it, which would otherwise cascade to its children.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            sql.begin_writing(connection)
        else:
            postgres.begin_migration(connection)
        if _revision(connection, path) != REVISIONS[-1]:
            command.upgrade(config, "head")
        connection.commit()
