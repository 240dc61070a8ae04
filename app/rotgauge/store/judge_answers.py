"""Keeps the judge's answers, each under a hash of its prompt."""

import time
from collections.abc import Container

from sqlalchemy import Connection, delete, exists, select
from sqlalchemy.exc import SQLAlchemyError

from rotgauge.store import deletion, sql
from rotgauge.store.errors import StoreError
from rotgauge.store.pools import Access, OnError
from rotgauge.store.schema import judge_answers

ROWS_AT_ONCE = 200
_PUT = (
    'INSERT INTO judge_answers ("key", answer, conversation, "time") VALUES (?, ?, ?, ?) ON CONFLICT ("key") '
    'DO UPDATE SET answer = excluded.answer, conversation = excluded.conversation, "time" = excluded."time"'
)


class JudgeAnswers:
    """Reads and writes on the caller's thread. A fault goes to `on_error`, and costs only another call."""

    def __init__(self, access: Access, deleted: Container[str], age: float | None, on_error: OnError) -> None:
        self._access, self._deleted, self._age, self._on_error = access, deleted, age, on_error

    def get(self, key: str) -> str | None:
        table = judge_answers.c
        try:
            with self._access.required().main.connect() as connection:
                fresh = select(table.answer).where(table.key == key, table.time >= self._oldest())
                answer: str | None = connection.scalar(fresh)
                return answer
        except (SQLAlchemyError, StoreError) as error:
            self._on_error(error)
            return None

    def put(self, key: str, answer: str, conversation: str | None) -> None:
        if conversation in self._deleted:
            return
        try:
            with self._access.required().main.connect() as connection, deletion.writing(connection):
                sql.run(connection, _PUT, (key, answer, conversation, time.time()))
                drop_older(connection, self._oldest())  # `check` and `rules` run no retention of their own
        except (SQLAlchemyError, StoreError) as error:
            self._on_error(error)

    def _oldest(self) -> float:
        return 0 if self._age is None else time.time() - self._age


def has_older(connection: Connection, moment: float) -> bool:
    return bool(connection.scalar(select(exists().where(judge_answers.c.time < moment))))


def drop_older(connection: Connection, moment: float, most: int = ROWS_AT_ONCE) -> None:
    """Deletes the oldest answers from before that moment."""
    table = judge_answers.c
    oldest = select(table.key).where(table.time < moment).order_by(table.time).limit(most)
    connection.execute(delete(judge_answers).where(table.key.in_(oldest.correlate(None))))
