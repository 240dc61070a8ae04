"""A cache for results whose size the client chooses."""

from collections import deque
from collections.abc import Hashable, Iterable
from threading import Lock
from typing import Generic, TypeVar

MOST_ENTRIES = 512
MOST_BYTES = 32_000_000
_OBJECT_BYTES = 600
_T = TypeVar("_T")


def weight_of(texts: Iterable[str]) -> int:
    """About the bytes of the statements, rules or reminders that have these texts."""
    return sum([_OBJECT_BYTES + 2 * len(text) for text in texts])


class Recent(Generic[_T]):
    """The oldest go first, so a hit is one look-up and needs no lock. The newest stays whatever it weighs."""

    def __init__(self, entries: int = MOST_ENTRIES, size: int = MOST_BYTES) -> None:
        self._most_entries, self._most_size = entries, size
        self._values: dict[Hashable, _T] = {}
        self._order: deque[tuple[Hashable, int]] = deque()
        self._size = 0
        self._lock = Lock()
        self.get = self._values.get

    def keep(self, key: Hashable, value: _T, weight: int) -> _T:
        """The weight is that of all which the key and the value keep alive."""
        with self._lock:
            if key in self._values:
                return self._values[key]
            while self._order and (len(self._order) >= self._most_entries or self._size + weight > self._most_size):
                oldest, freed = self._order.popleft()
                del self._values[oldest]
                self._size -= freed
            self._values[key] = value
            self._order.append((key, weight))
            self._size += weight
        return value
