"""Posts an agent's truncations to the proxy from a thread of its own, so that the log never waits."""

import threading
from collections import Counter
from collections.abc import Callable
from urllib.parse import SplitResult

from rotgauge.cli import proxy_client

TIMEOUT_SECONDS = 5.0
RETRY_SECONDS = 1.0
PARTING_SECONDS = 3.0
_MOST_AT_ONCE = 1_000_000


class Reporter:
    """Queues one count for each kind of truncation, and retries for as long as the proxy is down. It warns once."""

    def __init__(self, proxy: SplitResult, agent: str, warn: Callable[[str], None]) -> None:
        self._proxy = proxy
        self._agent = agent
        self._warn = warn
        self._warned = threading.Lock()
        self._waiting: Counter[str] = Counter()
        self._change = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="rotgauge-ingest", daemon=True)
        self._thread.start()

    def add(self, kind: str) -> None:
        with self._change:
            self._waiting[kind] += 1
            self._change.notify()

    def close(self) -> None:
        with self._change:
            self._closing.set()
            self._change.notify()
        self._thread.join(PARTING_SECONDS)
        if self._thread.is_alive():
            self._failed("it did not answer in time")

    def _work(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._waiting or self._closing.is_set())
                batch, last = self._waiting.copy(), self._closing.is_set()
            done = Counter({kind: self._post(kind, min(count, _MOST_AT_ONCE)) for kind, count in batch.items()})
            with self._change:
                self._waiting -= done
            if last:
                return
            if done != batch:
                self._closing.wait(RETRY_SECONDS)

    def _post(self, kind: str, count: int) -> int:
        """Posts one count, and returns how many of them need not be sent again."""
        body = {"agent": self._agent, "kind": kind, "count": count}
        try:
            response = proxy_client.request(self._proxy, "POST", "/rotgauge/api/truncations", TIMEOUT_SECONDS, body)
        except proxy_client.ProxyRequestError as error:
            self._failed(str(error))
            # A slow proxy still counts what it was sent, and would count it twice.
            return count if error.was_sent else 0
        status = response.status_code
        if status >= 300:
            self._failed(f"it answered with status {status}")
        return 0 if status >= 500 else count

    def _failed(self, cause: str) -> None:
        if self._warned.acquire(blocking=False):
            place = proxy_client.origin_of(self._proxy)
            self._warn(f"cannot report to the proxy at {place}: {cause}. The log is still copied.")
