"""The background thread that writes turns in batches, and the bounded queue in front of it.

While the store fails, waiting turns lose their bodies once the queue is three quarters full.
"""

import threading
from collections.abc import Callable, Sequence

from msgspec.structs import replace
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from rotgauge.model.record import Report
from rotgauge.store.errors import QueueFullError, StoreError, UnavailableError
from rotgauge.store.watch import is_damage

QUEUE_BYTES = 64 * 1024 * 1024
LINGER_SECONDS = 0.25
"""How long a turn waits for others to share its transaction, unless somebody is waiting to read it."""
RETRY_SECONDS = 1.0
MAX_BATCH = 500
"""Bounds how long the write lock is held, and what each retry costs while the database is failing."""
_TRANSIENT = (OperationalError, InterfaceError, PoolTimeoutError, UnavailableError)


def weight(report: Report) -> int:
    """About the memory that a waiting report holds."""
    record, state = report.record, report.conversation
    notes = len(record.findings) + len(record.rules)
    bodies = len(report.request_body or b"") + len(report.response_body or b"")
    return 2048 + 512 * notes + 2 * len(state.last.keys) + 48 * len(state.marks) + len(report.layout or b"") + bodies


class Writer:
    """Queues reports and retries failed writes. A full queue drops bodies first, and then whole turns."""

    def __init__(
        self, write: Callable[[Sequence[Report]], None], on_error: Callable[[BaseException], None], limit: int
    ) -> None:
        self.healthy = True
        """The last write succeeded."""
        self._write = write
        self._on_error = on_error
        self._limit = limit
        self._waiting: list[tuple[Report, int]] = []
        """A report stays here, and counts against the limit, until it is written."""
        self._bytes = 0
        self._accepted = 0
        self._settled = 0
        self._failures = 0
        self._hurry = False
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="rotgauge-store", daemon=True)
        self._thread.start()

    def put(self, report: Report) -> None:
        size = weight(report)
        fault: StoreError | None = None
        with self._changed:
            # An empty queue takes a turn of any size. Bodies may fill only a part, which leaves room for records.
            has_bodies = report.request_body is not None or report.response_body is not None
            if has_bodies and self._waiting and self._bytes + size > self._limit * 3 // 4:
                report = replace(report, request_body=None, response_body=None)
                size, fault = weight(report), QueueFullError("The store's queue is full: a turn lost its bodies.")
            if self._closed:
                fault = StoreError("The store is closed.")
            elif self._waiting and self._bytes + size > self._limit:
                fault = QueueFullError("The store's queue is full: a turn was dropped.")
            else:
                size = min(size, self._limit * 3 // 4)
                self._waiting.append((report, size))
                self._bytes += size
                self._accepted += 1
                if len(self._waiting) == 1 or self._is_filling_up():
                    self._changed.notify_all()
        if fault is not None:
            self._on_error(fault)

    def flush(self, timeout: float | None) -> bool:
        """Waits until what was put before is written, a write fails, or the time is up."""
        with self._changed:
            target, failures = self._accepted, self._failures
            if self._settled < target:
                self._hurry = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._settled >= target or self._failures > failures, timeout)
            return self._settled >= target and self._failures == failures

    def close(self) -> int:
        """How many turns were given up, as the database was still failing."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        with self._changed:
            lost, self._waiting = len(self._waiting), []
        return lost

    def _is_filling_up(self) -> bool:
        return self.healthy and self._bytes > self._limit // 8

    def _run(self) -> None:
        closing = more = False
        while more or not closing:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                pause = LINGER_SECONDS if self.healthy else RETRY_SECONDS
                if not more:
                    self._changed.wait_for(lambda: self._hurry or self._closed or self._is_filling_up(), pause)
                self._hurry, closing = False, self._closed
                reports = [report for report, _ in self._waiting[:MAX_BATCH]]
                more = len(self._waiting) > MAX_BATCH
            done, error = self._attempt(reports) if reports else (0, None)
            more = more and done == len(reports)
            del reports
            self.healthy = error is None
            if error is not None:
                self._on_error(error)
            with self._changed:
                self._bytes -= sum(size for _, size in self._waiting[:done])
                del self._waiting[:done]
                self._settled += done
                self._failures += error is not None
                self._changed.notify_all()

    def _attempt(self, reports: Sequence[Report]) -> tuple[int, Exception | None]:
        """How many of the reports are finished with, and the fault if there was one."""
        try:
            self._write(reports)
        except Exception as error:
            if isinstance(error, _TRANSIENT) or is_damage(error):
                # Locked, full, corrupt or gone: that may pass, so the turns stay in the queue.
                return 0, error
            if len(reports) == 1:
                return 1, error
            # One report that cannot be written must not take the others with it.
            half = len(reports) // 2
            done, first = self._attempt(reports[:half])
            if done < half:
                return done, first
            more, second = self._attempt(reports[half:])
            return done + more, first or second
        return len(reports), None
