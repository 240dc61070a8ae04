"""Makes a long computation give the interpreter back sooner."""

import sys
import threading

SWITCH_SECONDS = 0.0002


class SwitchInterval:
    """A small request lets go of the interpreter dozens of times, and a busy thread keeps it an interval each time.

    So short an interval costs CPU under ordinary load, so it holds only while some thread is inside.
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


yielding = SwitchInterval()
"""One for the process, as the interval is."""
