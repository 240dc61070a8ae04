"""Shortens the GIL's switch interval while a huge request is analysed, so that small ones are not held up."""

import sys
import threading

SWITCH_SECONDS = 0.0002


class SwitchInterval:
    """A context manager that lowers `sys.setswitchinterval` while any thread is inside it.

    A small request releases the GIL dozens of times, and each time a busy thread keeps it for a whole interval. A
    short interval costs CPU under ordinary load, so it is not the default.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._usual = 0.0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual, SWITCH_SECONDS))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                # The interpreter rounds down to a microsecond, so the value as it was read could creep.
                sys.setswitchinterval(self._usual + 1e-7)


short_switch_interval = SwitchInterval()
"""One for the process, as the interval is."""
