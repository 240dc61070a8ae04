"""Caches that are bounded in bytes as well as in entries, since the client chooses how long a text is."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache, wraps
from random import Random
from threading import Lock
from typing import Generic, TypeVar, TypeVarTuple, cast

from cachetools import RRCache

T = TypeVar("T")
R = TypeVar("R")
H = TypeVar("H", bound=Hashable)
Given = TypeVarTuple("Given")

MOST_ENTRIES = 2048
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


def interned(value: H) -> H:
    """An equal value that was seen before, if there is one. So a cache keeps one copy of what many entries hold."""
    return cast(H, _first_equal(value))


_first_equal = lru_cache(4096)(lambda value: value)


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
    """A thread-safe cache of values whose size in bytes the caller estimates. The newest always stays.

    When it is full it evicts at random. Conversations take turns, so under LRU one too many would make all miss.
    """

    def __init__(self, entries: int = MOST_ENTRIES, size: int = MOST_BYTES) -> None:
        def size_held(held: tuple[T, int]) -> int:
            return min(max(held[1], size // entries), size)  # a least size bounds the number of values too

        self._cache = RRCache[Hashable, tuple[T, int]](size, Random(0).choice, size_held)
        self._lock = Lock()

    def get(self, key: Hashable) -> T | None:
        try:
            return self._cache[key][0]  # one read of a dict, which needs no lock
        except KeyError:
            return None

    def keep(self, key: Hashable, value: T, size: int) -> T:
        """Stores the value and returns it. The size covers all that the key and the value keep alive."""
        with self._lock:
            return self._cache.setdefault(key, (value, size))[0]

    def call(self, size: Callable[[R], int], function: Callable[[*Given], R], *given: *Given) -> R:
        """`function(*given)`, from the cache if it is there. `size` estimates the bytes of a new result."""
        if (known := self.get((function, given))) is None:
            result = function(*given)
            known = self.keep((function, given), cast(T, result), size(result))
        return cast(R, known)

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()


def size_of(texts: Iterable[str]) -> int:
    """About the bytes of the rules or reminders that have these texts."""
    return sum([_OBJECT_BYTES + 2 * len(text) for text in texts])
