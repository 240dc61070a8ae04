"""Holds a turn's report until the judge has reviewed its reply, so that the findings are recorded on that turn."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait

from rotgauge.model.record import Report

MOST_HELD = 50
"""Of one conversation. An agent that gets this far ahead of the judge loses that review."""
CLOSING_SECONDS = 15


class HeldReports:
    """Delivers each conversation's reports in their order. Other conversations, and all traffic, go on meanwhile."""

    def __init__(self, deliver: Callable[[Report], None]) -> None:
        self._deliver = deliver
        self._held: dict[str, deque[Report]] = {}
        self._lock = threading.Lock()

    def add(self, report: Report) -> None:
        conversation = report.record.conversation
        with self._lock:
            self._held.setdefault(conversation, deque()).append(report)
        if report.reviewed:
            report.reviewed.add_done_callback(lambda _: self._release(conversation, MOST_HELD))
        self._release(conversation, MOST_HELD)

    def close(self) -> None:
        """Gives the judge a last moment, since the final reply of a run matters most, and then delivers everything."""
        with self._lock:
            reports = [report for held in self._held.values() for report in held]
        wait([report.reviewed for report in reports if report.reviewed], CLOSING_SECONDS)
        for report in reports:
            self._release(report.record.conversation, 0)

    def _release(self, conversation: str, most: int) -> None:
        with self._lock:
            held = self._held.get(conversation, deque())
            while held and (len(held) > most or not held[0].reviewed or held[0].reviewed.done()):
                self._deliver(held.popleft().settled())
            if not held:
                self._held.pop(conversation, None)
