"""Passes finished turns, faults and warnings to the metrics, the log and the store."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, time

from cachetools import LRUCache

from rotgauge.model.context import Api
from rotgauge.model.record import Report
from rotgauge.proxy.held_reports import HeldReports
from rotgauge.proxy.recording import Recording
from rotgauge.telemetry import Log, Metrics
from rotgauge.telemetry.families import Incomplete
from rotgauge.telemetry.log import kind_of, place_of

_QUIET_SECONDS = 10
MAX_WARNINGS = 256
_SHED = {
    Incomplete.SHED: "The analysis is behind: some requests are relayed without it.",
    Incomplete.UNTREATED: "The analysis is behind: some requests are relayed without their remedies.",
    Incomplete.REPLY_UNREAD: "A reply over max_body_bytes was relayed without being read.",
}


@dataclass
class Tally:
    """What a caller that keeps no log needs, to say why some requests gave no turn."""

    requests: int = 0
    """To a model, whether or not they were analysed."""
    first_fault: str | None = None


class Outputs:
    """Calls each destination in turn. A fault in one is counted, and does not stop the others."""

    def __init__(self, metrics: Metrics, log: Log | None) -> None:
        self.metrics = metrics
        self._log = log
        self.tally = Tally()
        self.counted_at = 0.0
        """When the metrics last got a turn or a request."""
        self._listeners: list[tuple[str, Callable[[Report], None]]] = [("metrics", metrics.turn)]
        if log:
            self._listeners.append(("log", log.turn))
        self._warned_at: LRUCache[str, float] = LRUCache(MAX_WARNINGS)
        self._lock = threading.Lock()
        self._held = HeldReports(self._deliver)

    def listen(self, stage: str, listener: Callable[[Report], None]) -> None:
        self._listeners.append((stage, listener))

    def turn(self, report: Report) -> None:
        self._held.add(report)

    def close(self) -> None:
        """Delivers the reports that are still waiting for the judge."""
        self._held.close()

    def _deliver(self, report: Report) -> None:
        for stage, listener in self._listeners:
            try:
                listener(report)
            except Exception as error:
                self.fault(stage, error)
        self.counted_at = time()

    def request(self, agent: str, model: str | None, api: Api, recording: Recording) -> None:
        with self._lock:
            self.tally.requests += 1
        try:
            status = recording.broken_off or recording.status
            self.metrics.request(agent, model, api, status, recording.seconds, recording.first_byte_seconds)
            self.metrics.overhead(recording.overhead)
        except Exception as error:
            self.fault("metrics", error)
        self.counted_at = time()

    def fault(self, stage: str, error: BaseException) -> None:
        # There is nowhere left to report a failure of these two.
        with suppress(Exception):
            self.tally.first_fault = self.tally.first_fault or f"{kind_of(error)} at {place_of(error)} ({stage})"
            self.metrics.internal_error(stage)
        if self._log:
            with suppress(Exception):
                self._log.internal_error(stage, error)

    def shed(self, reason: Incomplete) -> None:
        with suppress(Exception):
            self.metrics.internal_error("shed")
            self.metrics.incomplete(reason)
        self.warn(_SHED[reason])

    def warn(self, message: str) -> None:
        """Logs a message now and then, however often it recurs. Messages hold nothing from a request."""
        now = monotonic()
        with self._lock:
            if now < self._warned_at.get(message, -_QUIET_SECONDS) + _QUIET_SECONDS:
                return
            self._warned_at[message] = now
        if self._log:
            with suppress(Exception):
                self._log.event("warning", message)
