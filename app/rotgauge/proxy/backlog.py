"""Counts the work that waits for the analysis, and decides which work is given up when there is too much.

| The backlog is this full | or one agent's part is | Then |
| --- | --- | --- |
| 5/8 | 1/4 | large turns are skimmed: linked, counted and checked for losses, with their prose unread |
| 3/4 | 1/2 | large turns without images are shed: relayed and not analysed |
| 7/8 | | large turns with images are shed too |

For a small turn only the number of steps counts: it is skimmed at the same marks, and shed when the backlog is full.
Turns that await their replies have a room of their own. Large turns are shed at 7/8 of it, and with images when full.
The marks are amounts and not delays, so a slow machine with little traffic never gives anything up.

If the history is cut while turns are skimmed, the ledger starts again from what is left. Its notes from skimmed turns
bear the later turn's number. The bodies of open turns are compressed when there are many. Of requests with over 8 MB of
text, only one is analysed at a time. A body on its way upstream may be larger than its limit if it is alone.
"""

import threading
from collections import Counter
from collections.abc import Callable

from rotgauge.wire import may_hold_images

MAX_STEPS = 4096
"""A turn has two steps, one for its request and one for its reply."""
SMALL_BODY_BYTES = 32 * 1024
HUGE_BODY_BYTES = 1024 * 1024
_FEW_STEPS = 4


class Backlog:
    """The queued steps and their bytes, in all and for each agent. Thread-safe."""

    def __init__(self, max_inflight_bytes: int, on_change: Callable[[int, int], None]) -> None:
        """`on_change` gets the steps, and the bytes that the analysis holds."""
        self._max_bytes = max_inflight_bytes / 4
        self._max_open_bytes = max_inflight_bytes / 2
        self._on_change = on_change
        self._changed = threading.Condition()
        self._steps = self._bytes = self._open_bytes = 0
        self._agent_steps: Counter[str] = Counter()
        self._agent_bytes: Counter[str] = Counter()

    def add(self, agent: str, steps: int, size: int, open_bytes: int = 0) -> None:
        """Negative numbers take work out. `open_bytes` are held for a turn whose reply has not come yet."""
        with self._changed:
            self._steps += steps
            self._bytes += size
            self._open_bytes += open_bytes
            self._agent_steps[agent] += steps
            self._agent_bytes[agent] += size
            if not self._agent_steps[agent]:
                del self._agent_steps[agent], self._agent_bytes[agent]
            self._on_change(self._steps, self._bytes + self._open_bytes)
            if not self._steps:
                self._changed.notify_all()

    def admits(self, agent: str, body: bytes) -> bool:
        """False if a new turn is to be shed."""
        if len(body) <= SMALL_BODY_BYTES:
            return self._steps < MAX_STEPS
        total, own = self._fullness(agent, 0)
        total = max(total, self._open_bytes / self._max_open_bytes - 1 / 8)
        return (total < 3 / 4 and own < 1 / 2) or (total < 7 / 8 and may_hold_images(body))

    def skims(self, agent: str, size: int) -> bool:
        """Whether a queued turn of this size is to be skimmed. Its own bytes do not count against it."""
        total, own = self._fullness(agent, size if size > SMALL_BODY_BYTES else self._bytes)
        return total >= 5 / 8 or own >= 1 / 4

    @property
    def is_overloaded(self) -> bool:
        return self._steps > _FEW_STEPS and max(self._steps / MAX_STEPS, self._bytes / self._max_bytes) >= 1 / 8

    @property
    def has_many_open(self) -> bool:
        return self._open_bytes >= self._max_open_bytes / 8

    def is_short(self, size: int) -> bool:
        """Whether there is next to nothing in it besides a turn of this size."""
        return self._steps <= _FEW_STEPS and self._bytes - size <= HUGE_BODY_BYTES

    def wait_until_empty(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._steps)

    def _fullness(self, agent: str, ignored_bytes: int) -> tuple[float, float]:
        """Of the whole backlog, and of this agent's part, each as a share of the nearer bound."""
        return (
            max(self._steps / MAX_STEPS, (self._bytes - ignored_bytes) / self._max_bytes),
            max(self._agent_steps[agent] / MAX_STEPS, (self._agent_bytes[agent] - ignored_bytes) / self._max_bytes),
        )
