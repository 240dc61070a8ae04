"""Measures the store's size, and returns SQLite's free pages to the file system."""

import sqlite3
from pathlib import Path
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, FromClause, func, select

from rotgauge.store import sql
from rotgauge.store.schema import (
    bodies,
    holdings,
    judge_answers,
    layouts,
    originals,
    rule_lists,
    sent_versions,
    states,
    turns,
)

PAGES_AT_ONCE = 1000
_ROW_BYTES = 200
"""About what a row's other columns and index entries take."""


def used(connection: Connection) -> int:
    """SQLite's pages in use. PostgreSQL's files do not shrink when rows go, so there it is the rows' own size."""
    if not sql.is_sqlite(connection):
        return row_bytes(connection)
    pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
    return pages * _pragma(connection, "page_size")


def row_bytes(connection: Connection, conversation_id: str | None = None) -> int:
    """Of one conversation, or of all. PostgreSQL only."""
    held = originals if conversation_id is None else originals.join(holdings)
    parts: list[tuple[FromClause, ColumnElement[Any], list[ColumnElement[Any]]]] = [
        (turns, turns.c.conversation, [turns.c.record]),
        (turns.join(bodies), turns.c.conversation, [bodies.c.request, bodies.c.response]),
        (turns.join(layouts), turns.c.conversation, [layouts.c.frame]),
        (rule_lists, rule_lists.c.conversation, [rule_lists.c.untested]),
        (states, states.c.conversation, [states.c.state]),
        (sent_versions, sent_versions.c.conversation, [sent_versions.c.delta]),
        (held, holdings.c.conversation, [originals.c.body]),
        (judge_answers, judge_answers.c.conversation, [judge_answers.c.answer]),
    ]
    total = 0
    for source, owner, columns in parts:
        sizes = select(func.count() * _ROW_BYTES, *(func.sum(func.pg_column_size(column)) for column in columns))
        sizes = sizes.select_from(source).where(*([] if conversation_id is None else [owner == conversation_id]))
        total += sum(size or 0 for size in connection.execute(sizes).one())
    return total


def hand_back(connection: Connection) -> bool:
    """Cuts some free pages off a SQLite file. True if there may be more to cut."""
    if not sql.is_sqlite(connection):
        return False
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    if free := _pragma(connection, "freelist_count"):
        # `execute` would stop after the first page.
        driver.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
    # The file shrinks at a checkpoint, which a reader can prevent. It is then tried again on the next call.
    file = Path(connection.exec_driver_sql("PRAGMA database_list").all()[0].file)
    if file.stat().st_size > _pragma(connection, "page_count") * _pragma(connection, "page_size"):
        driver.executescript("PRAGMA wal_checkpoint(PASSIVE)")
    return 0 < _pragma(connection, "freelist_count") < free


def empty_log(connection: Connection) -> None:
    """SQLite's log holds earlier versions of pages, and so deleted text. A long read elsewhere can prevent this."""
    if sql.is_sqlite(connection):
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def _pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())
