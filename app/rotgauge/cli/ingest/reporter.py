"""Posts an agent's truncations to the proxy from a thread of its own, so that the log never waits."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult

TIMEOUT_SECONDS = 5.0
RETRY_SECONDS = 1.0
PARTING_SECONDS = 3.0
_MOST_AT_ONCE = 1_000_000


class Reporter:
    """What waits is one count for each kind, however long the proxy is away. It warns once."""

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
        """How many need not be sent again."""
        body = json.dumps({"agent": self._agent, "kind": kind, "count": count})
        connect = HTTPSConnection if self._proxy.scheme == "https" else HTTPConnection
        sent = False
        try:
            with closing(connect(self._proxy.hostname or "", self._proxy.port, timeout=TIMEOUT_SECONDS)) as link:
                path = f"{self._proxy.path}/rotgauge/api/truncations"
                link.request("POST", path, body.encode(), {"content-type": "application/json"})
                sent = True
                with link.getresponse() as response:
                    status = response.status
        except (OSError, HTTPException, ValueError) as error:
            self._failed(getattr(error, "strerror", None) or type(error).__name__)
            # A slow proxy still counts what it was sent, and would count it twice.
            return count if sent and isinstance(error, TimeoutError) else 0
        if status >= 300:
            self._failed(f"it answered with status {status}")
        return 0 if status >= 500 else count

    def _failed(self, cause: str) -> None:
        if self._warned.acquire(blocking=False):
            place = f"{self._proxy.scheme}://{self._proxy.netloc.rpartition('@')[2]}"
            self._warn(f"cannot report to the proxy at {place}: {cause}. The log is still copied.")
