"""The few things that SQLite and PostgreSQL spell differently. On both, only an explicit BEGIN opens a transaction."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, CursorResult


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def run(connection: Connection, statement: str, parameters: Sequence[object] = ()) -> CursorResult[Any]:
    """Each `?` stands for a parameter. The statement holds no other, and no `%`."""
    if not is_sqlite(connection):
        statement = statement.replace("?", "%s")
    return connection.exec_driver_sql(statement, tuple(parameters))


def begin_writing(connection: Connection) -> None:
    """SQLite locks the whole file, and PostgreSQL each row as it is written."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite(connection) else "BEGIN ISOLATION LEVEL READ COMMITTED")


def begin_reading(connection: Connection) -> None:
    """All that follows reads one snapshot."""
    connection.exec_driver_sql("BEGIN" if is_sqlite(connection) else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
