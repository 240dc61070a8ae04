"""Reports the SDK's failures in the proxy's own log, and limits its wait for a collector at shutdown."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

CLOSING_SECONDS = 2.0
_QUIET_SECONDS = 600
_DOWN_SECONDS = 10
"""A collector counts as down for this long after a failed attempt, and then gets only `_DOWN_CLOSING_SECONDS`."""
_DOWN_CLOSING_SECONDS = 0.1

# With no handler, Python prints the SDK's warnings, and those can quote a URL or a header with its key.
logging.getLogger("opentelemetry").addHandler(logging.NullHandler())


class Signal(logging.Handler):
    """Watches the exporter of spans or of log records, through the log in which it reports each failed attempt.

    `on_failure` gets a sentence for each lost batch that the SDK reports, and whether it is time to log one.
    """

    def __init__(
        self,
        exporter: OTLPSpanExporter | OTLPLogExporter,
        shutdown: Callable[[], object],
        failure: str,
        on_failure: Callable[[str, bool], None],
    ) -> None:
        super().__init__(logging.WARNING)
        self._exporter = exporter
        self._shutdown = shutdown
        self._failure = failure
        self._on_failure = on_failure
        self._quiet_until = self._down_until = 0.0
        self._is_flushed = False
        self._settled = threading.Event()
        self._logger = logging.getLogger(type(exporter).__module__)
        self._logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._down_until = time.monotonic() + _DOWN_SECONDS
        if record.levelno >= logging.ERROR:
            # Of what the SDK says, only the status is safe to repeat.
            self._report("".join(f" It answered {value}." for value in record.args or () if isinstance(value, int)))
        self._settled.set()

    def begin_closing(self) -> None:
        def flush() -> None:
            self._shutdown()
            self._is_flushed = True
            self._settled.set()

        self._settled.clear()
        threading.Thread(target=flush, name="rotgauge-otel-close", daemon=True).start()

    def end_closing(self, deadline: float) -> None:
        """Waits until the queue is sent, an attempt fails, or the time is up. The SDK alone would wait 30 s."""
        now = time.monotonic()
        self._settled.wait(_DOWN_CLOSING_SECONDS if now < self._down_until else deadline - now)
        self._logger.removeHandler(self)
        if not self._is_flushed:
            self._report()
            self._exporter.shutdown()

    def _report(self, answer: str = "") -> None:
        if is_due := time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._on_failure(self._failure + answer, is_due)


def close(signals: Sequence[Signal]) -> None:
    deadline = time.monotonic() + CLOSING_SECONDS
    for signal in signals:
        signal.begin_closing()
    for signal in signals:
        signal.end_closing(deadline)
