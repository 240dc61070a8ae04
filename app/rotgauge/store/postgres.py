"""Connects to PostgreSQL, with timeouts. Its URL may hold a password, so only the address is ever shown."""

from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from rotgauge.privacy import printable
from rotgauge.store.errors import StoreError

SCHEMES = ("postgresql", "postgres")

_MIGRATION_LOCK = int.from_bytes(b"rotgauge")
_STATEMENT_WAITS = 10
"""A statement may run this many times as long as it may wait for a lock."""
_DEFAULTS = {
    "application_name": "rotgauge",
    "client_encoding": "UTF8",
    # Without these, a host that vanishes holds a thread for a quarter of an hour.
    "connect_timeout": 2,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
}


class Server:
    """A PostgreSQL URL, used wherever a SQLite store has its `Path`."""

    def __init__(self, url: URL) -> None:
        self._url = url.set(drivername="postgresql+psycopg")

    def __repr__(self) -> str:
        url = self._url
        return printable(URL.create("postgresql", None, None, url.host, url.port, url.database).render_as_string())

    def exists(self) -> bool:
        """Only connecting can tell, and that names the cause if it does not."""
        return True

    def connect(self, wait: float, *, durable: bool = True) -> Engine:
        try:
            from rotgauge.store.deadlines import DeadlineConnection

            engine = create_engine(
                self._url,
                connect_args={name: value for name, value in _DEFAULTS.items() if name not in self._url.query},
                isolation_level="AUTOCOMMIT",
                pool_size=2,
                max_overflow=6,
                pool_timeout=wait,
                pool_pre_ping=True,
                hide_parameters=True,
                use_native_hstore=False,
            )
        except ImportError:
            raise StoreError(
                "A PostgreSQL store needs psycopg, which is not installed. Install rotgauge with its `postgres` extra."
            ) from None

        @event.listens_for(engine, "do_connect")
        def open_connection(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> object:
            connection = DeadlineConnection.connect(*arguments, **options)
            connection.answer_seconds = wait * (_STATEMENT_WAITS + 1)
            return connection

        @event.listens_for(engine, "connect")
        def set_limits(connection: Any, _: object) -> None:
            milliseconds = round(wait * 1000)
            connection.execute(
                f"SET lock_timeout = {milliseconds}; SET statement_timeout = {milliseconds * _STATEMENT_WAITS}; "
                # A replica that freezes in a transaction must not keep its rows from the others.
                "SET idle_in_transaction_session_timeout = '30s'"
                + ("" if durable else "; SET synchronous_commit = off")
            )
            connection.commit()

        return engine


def begin_migration(connection: Connection) -> None:
    """Waits for any other replica's migration, however long that takes. The locks end with the transaction."""
    driver: Any = connection.connection.driver_connection
    driver.answer_seconds = None
    connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
    connection.exec_driver_sql("SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0")
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
