"""Lets a turn wait for the one before it, when that went through another worker or replica which is behind.

A process that is behind writes to the store, for each agent, the time of its oldest turn that is answered and not yet
analysed. A turn that seems to lack its predecessor is put aside, and tried again until it finds it. It stops waiting
once `peer_wait` has passed since it arrived and no other process reports an older turn: then there is none to come.
Only later turns wait for earlier ones, so two processes cannot wait for each other.

While the database is away, each replica links turns from its own memory. Unlinked turns still count their own cuts, and
a wrong slice that `x-rotgauge-images-total` proves. A frozen server first holds up the analysis for about eight
seconds. Afterwards the copy of a conversation with more turns wins.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import sleep, time
from typing import Generic, TypeVar

from rotgauge.model.call import new_id
from rotgauge.model.hashing import digest
from rotgauge.model.ports import Gap, SharedStore, UnreachableError

LONGEST_WAIT_SECONDS = 60.0
"""For a process that reports being behind, on top of `peer_wait`. A turn's time in our own queue does not count."""
_BEHIND_SECONDS = 0.1
"""A turn that is analysed sooner is never reported, so a process that keeps up writes nothing."""
_TICK_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 0.25
_REFRESH_SECONDS = 1.0
_STALE_SECONDS = 10.0
"""A report that was not refreshed for this long is a dead process's."""
T = TypeVar("T")


@dataclass(frozen=True)
class _Wait:
    agent: int
    arrived: float
    until: float
    """It waits until then even if no process reports being behind."""
    next_try: float
    deadline: float


class Peers(Generic[T]):
    """A thread that reports this process's backlog, reads the others', and hands waiting turns to `retry`."""

    def __init__(self, store: SharedStore, wait_seconds: float, retry: Callable[[T, Gap], None]) -> None:
        self._store = store
        self._wait_seconds = wait_seconds
        self._retry = retry
        self._id = new_id("p")
        self._unfinished: dict[T, tuple[int, float, float]] = {}
        """Each answered turn's agent, its time, and when it was handed over."""
        self._waiting: dict[T, _Wait] = {}
        self._waits_since: dict[T, float] = {}
        self._reported: dict[int, float] = {}
        self._reported_at = 0.0
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="rotgauge-peers", daemon=True)
        self._thread.start()

    def answered(self, turn: T, agent: str, at: float) -> None:
        """`at` lies after the turn's arrival, and before that of the next."""
        with self._lock:
            self._unfinished[turn] = digest(agent), at, time()

    def finished(self, turn: T) -> None:
        with self._lock:
            self._unfinished.pop(turn, None)
            self._waits_since.pop(turn, None)

    def put_aside(self, turn: T, agent: str, arrived: float, *, only_if_behind: bool) -> None:
        """The turn is retried after a pause that grows with its wait."""
        now = time()
        until = arrived if only_if_behind else arrived + self._wait_seconds
        with self._lock:
            if self._is_closed:
                self._retry(turn, Gap.DOUBT)
            else:
                since = self._waits_since.setdefault(turn, now)
                next_try = now + min((now - since) / 4, _LONGEST_PAUSE_SECONDS)
                deadline = max(since, until) + LONGEST_WAIT_SECONDS
                self._waiting[turn] = _Wait(digest(agent), arrived, until, next_try, deadline)
        self._wake.set()

    def close(self) -> None:
        """Ends every wait."""
        with self._lock:
            self._is_closed = True
        self._wake.set()
        self._thread.join()
        while self._waiting:
            self._retry(self._waiting.popitem()[0], Gap.DOUBT)
        self._report({})

    def _run(self) -> None:
        while not self._is_closed:
            if self._waiting:
                sleep(_TICK_SECONDS)
            else:
                self._wake.wait(_BEHIND_SECONDS)
            self._wake.clear()
            self._report(self._oldest())
            if self._waiting:
                self._review()

    def _oldest(self) -> dict[int, float]:
        with self._lock:
            turns = list(self._unfinished.values())
        limit, oldest = time() - _BEHIND_SECONDS, dict[int, float]()
        for agent, at, since in turns:
            if since < limit and at < oldest.get(agent, float("inf")):
                oldest[agent] = at
        return oldest

    def _report(self, oldest: dict[int, float]) -> None:
        now = time()
        if oldest != self._reported or (oldest and now > self._reported_at + _REFRESH_SECONDS):
            with suppress(UnreachableError):
                self._store.report_backlog(self._id, oldest, now)
                self._reported, self._reported_at = oldest, now

    def _review(self) -> None:
        now = time()
        with self._lock:
            waiting = list(self._waiting.items())
        try:
            others = self._store.backlogs(self._id, now - _STALE_SECONDS)
        except UnreachableError:
            others = None
        for turn, wait in waiting:
            if others is None or now > wait.deadline:
                gap = Gap.DOUBT
            elif now >= wait.until and all(other.get(wait.agent, wait.arrived) >= wait.arrived for other in others):
                gap = Gap.ACCEPT
            elif now >= wait.next_try:
                gap = Gap.WAIT
            else:
                continue
            with self._lock:
                del self._waiting[turn]
            self._retry(turn, gap)
