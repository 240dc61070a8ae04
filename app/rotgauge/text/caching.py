"""Caches that are bounded in bytes as well as in entries, since the client chooses how long a text is."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache, wraps
from threading import Lock
from typing import Generic, TypeVar

from cachetools import FIFOCache

T = TypeVar("T")

MOST_ENTRIES = 512
MOST_BYTES = 32_000_000
MOST_WORDS = 20_000
LONGEST_WORD = 90
_OBJECT_BYTES = 600


def short_cache(entries: int, longest: int = 1000) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Like `lru_cache`, but a text over `longest` characters is never cached."""

    def decorate(function: Callable[[str], T]) -> Callable[[str], T]:
        cached = lru_cache(entries)(function)

        @wraps(function)
        def choose(text: str) -> T:
            return cached(text) if len(text) <= longest else function(text)

        return choose

    return decorate


class Memo(dict[str, T]):
    """A cache for a function of one word, emptied when full. A hit takes a third of the time of `lru_cache`."""

    def __init__(self, make: Callable[[str], T]) -> None:
        self._make = make

    def __missing__(self, text: str) -> T:
        value = self._make(text)
        if len(self) >= MOST_WORDS:
            self.clear()
        if len(text) <= LONGEST_WORD:
            self[text] = value
        return value


class SizedCache(Generic[T]):
    """A thread-safe FIFO cache of values whose size in bytes the caller estimates. The newest always stays."""

    def __init__(self, entries: int = MOST_ENTRIES, size: int = MOST_BYTES) -> None:
        # A least size for each value bounds their number too.
        self._cache = FIFOCache[Hashable, tuple[T, int]](size, lambda held: min(max(held[1], size // entries), size))
        self._lock = Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            held = self._cache.get(key)
        return held[0] if held else None

    def keep(self, key: Hashable, value: T, size: int) -> T:
        """Stores the value and returns it. The size covers all that the key and the value keep alive."""
        with self._lock:
            return self._cache.setdefault(key, (value, size))[0]

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()


def size_of(texts: Iterable[str]) -> int:
    """About the bytes of the rules or reminders that have these texts."""
    return sum([_OBJECT_BYTES + 2 * len(text) for text in texts])
