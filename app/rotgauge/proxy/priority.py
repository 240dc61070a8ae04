"""Gives the relay priority over a long or backlogged analysis.

A request releases the GIL dozens of times, and each time a busy thread keeps it for a whole switch interval. So while
the analysis has much to do, that interval is short, and the analysis pauses until the event loop is idle. Both cost
CPU, so an ordinary turn goes without them.
"""

import asyncio
import sys
import threading
from time import perf_counter

from rotgauge.model.gate import gate

SWITCH_SECONDS = 0.0002
_IDLE_SECONDS = 0.0001
"""An iteration of the loop that is shorter than this has done nothing."""


class RelayPriority:
    """A context manager for the analysis. The priority holds while any thread is inside it."""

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

    def claim(self) -> None:
        """Pauses the analysis until the running event loop is idle. The relay calls it when bytes arrive."""
        if self._inside and gate.close():
            _open_when_idle(asyncio.get_running_loop(), 0.0)


def _open_when_idle(loop: asyncio.AbstractEventLoop, since: float) -> None:
    now = perf_counter()
    if now - since < _IDLE_SECONDS:
        gate.open()
    elif gate.is_closed:
        loop.call_soon(_open_when_idle, loop, now)


relay_priority = RelayPriority()
"""One for the process, as the GIL is."""
