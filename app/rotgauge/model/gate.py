"""The gate at which the analysis pauses while the relay has work, since the two share the GIL."""

import threading
from time import monotonic

LONGEST_PAUSE_SECONDS = 0.05
OWN_SHARE_SECONDS = 0.01
"""After a pause that long the gate stays open for this time, so that a saturated relay cannot starve the analysis."""


class Gate:
    """The relay closes and opens it. The analysis tests `is_closed` between small steps, and then calls `wait`."""

    def __init__(self) -> None:
        self.is_closed = False
        self._opened = threading.Event()
        self._open_until = 0.0

    def close(self) -> bool:
        """False if it was closed already, or has to stay open."""
        if self.is_closed or monotonic() < self._open_until:
            return False
        self._opened.clear()
        self.is_closed = True
        return True

    def open(self) -> None:
        self.is_closed = False
        self._opened.set()

    def wait(self) -> None:
        if not self._opened.wait(LONGEST_PAUSE_SECONDS):
            self._open_until = monotonic() + OWN_SHARE_SECONDS
            self.open()


gate = Gate()
"""One for the process, as the GIL is."""
