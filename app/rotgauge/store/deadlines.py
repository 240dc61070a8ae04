"""A PostgreSQL connection with a client-side timeout. A frozen server still answers TCP, but runs no timers."""

from collections.abc import Generator
from time import monotonic
from typing import Any, TypeVar

import psycopg

T = TypeVar("T")


class DeadlineConnection(psycopg.Connection[Any]):
    """Closes itself and raises `OperationalError` if a statement gets no answer in `answer_seconds`."""

    answer_seconds: float | None = None

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        if self.answer_seconds is not None:
            gen = self._until(monotonic() + self.answer_seconds, gen)
        return super().wait(gen, *args, **kwargs)

    def _until(self, deadline: float, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes a waiting generator several times a second, even if the socket is not ready."""
        ready = None
        try:
            while True:
                ready = yield steps.send(ready)
                if not ready and monotonic() > deadline:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server does not answer")
        except StopIteration as end:
            result: T = end.value
            return result
