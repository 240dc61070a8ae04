"""Polls for a turn that another process is about to write.

Polling blocks the analysis thread, so waits that time out are limited to 3% of wall time.
"""

from collections.abc import Iterator
from time import monotonic, sleep

WAIT_SECONDS = 0.5
_SAVED_SECONDS = 2 * WAIT_SECONDS
_SHARE = 0.03
"""Of all time, the most that is spent on waits that run out."""
_FIRST_PAUSE = 0.001
_LONGEST_PAUSE = 0.02


class WaitBudget:
    """A rate limit on the time that is spent in waits that time out."""

    def __init__(self) -> None:
        self._left = _SAVED_SECONDS
        self._counted_at = monotonic()

    def pauses(self) -> Iterator[None]:
        """Yields after each pause. A wait that the caller breaks off costs nothing."""
        now = monotonic()
        self._left = min(_SAVED_SECONDS, self._left + (now - self._counted_at) * _SHARE)
        self._counted_at = now
        deadline, pause = now + min(WAIT_SECONDS, self._left), _FIRST_PAUSE
        while monotonic() + pause < deadline:
            sleep(pause)
            yield
            pause = min(2 * pause, _LONGEST_PAUSE)
        self._left -= monotonic() - now
