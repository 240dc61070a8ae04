"""A thread pool that serves agents in turn, so that one agent's backlog does not hold up another's requests."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic
from typing import Generic, TypeVar

T = TypeVar("T")


class FairPool(Generic[T]):
    """Has a FIFO queue for each agent, and takes from them round-robin. A step must not raise."""

    def __init__(self, threads: int, name: str) -> None:
        self._queues: dict[str, deque[tuple[float, Callable[[T], None], T]]] = {}
        self._lock = threading.Lock()
        self._tokens: SimpleQueue[bool] = SimpleQueue()
        """True for each queued step, and False to stop a thread."""
        self._busy_since: list[float | None] = [None] * threads
        self._running = threads
        self._threads = [threading.Thread(target=self._work, args=(n,), name=name, daemon=True) for n in range(threads)]
        for thread in self._threads:
            thread.start()

    def submit(self, agent: str, step: Callable[[T], None], argument: T) -> None:
        """Once the pool is closed, the step runs on the caller's thread."""
        with self._lock:
            if self._running:
                self._queues.setdefault(agent, deque()).append((monotonic(), step, argument))
                self._tokens.put(True)
                return
        step(argument)

    def is_behind(self, agent: str, seconds: float) -> bool:
        """Whether a step of this agent has been queued that long, or each thread has been in its step that long."""
        limit = monotonic() - seconds
        with self._lock:
            if (queue := self._queues.get(agent)) and queue[0][0] < limit:
                return True
        return all(since is not None and since < limit for since in self._busy_since)

    def close(self) -> None:
        """Runs what is queued, and what those steps queue in their turn."""
        for _ in self._threads:
            self._tokens.put(False)
        for thread in self._threads:
            thread.join()

    def _work(self, number: int) -> None:
        if sys.platform == "linux":
            # The thread keeps its share of the CPU, but on waking it no longer takes the relay's core.
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        while True:
            if self._tokens.get():
                self._run_next(number)
                continue
            with self._lock:
                if not self._queues:
                    self._running -= 1
                    return
            self._tokens.put(False)

    def _run_next(self, number: int) -> None:
        with self._lock:
            agent = next(iter(self._queues))
            queue = self._queues.pop(agent)
            _, step, argument = queue.popleft()
            if queue:
                self._queues[agent] = queue
        self._busy_since[number] = monotonic()
        step(argument)
        self._busy_since[number] = None
