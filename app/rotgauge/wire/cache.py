"""The cache of what was derived from requests, and its choice of what to evict.

Conversations take turns, so under plain LRU one too many would make every lookup miss. Here an entry belongs to the
last request that held it, and a request's entries are evicted together, oldest first. A request that adds little to
what is cached may always evict. A long history that is not cached may evict only those that have not been back since
it last came, as in LIRS. So a full cache keeps the conversations that it has, until they end.

Short histories are cheap to read again, and most have ended. They share an eighth of the cache, so that a process with
nothing else stays small. That share grows whenever one comes back after it was evicted.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from cachetools import FIFOCache
from msgspec import Struct

_PER_REQUEST = 400
_PER_FACT = 90
_KEYS_REMEMBERED = 20_000
_HEAVIEST_SHORT = 256 * 1024

_WEIGHT, _FACTS, _REQUEST = attrgetter("weight"), attrgetter("facts"), attrgetter("request")


class Entry(Struct, eq=False, gc=False):
    """Something in the cache. Subclasses add what else is known of it."""

    key: int
    weight: int
    """About its bytes, apart from the number of its facts."""
    facts: dict[Any, Any]
    request: int = 0
    """The number of the last request that held it, or 0 if it is not in the cache."""


class _Request(Struct, gc=False):
    entries: tuple[Entry, ...]
    weight: int


class CacheStats(Struct, frozen=True):
    """How many long histories were found and missed, and how full the cache is."""

    hits: int
    misses: int
    bytes: int
    capacity: int


class Cache:
    """Thread-safe, and bounded by an estimate of its bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[int, Entry] = {}
        self._requests: OrderedDict[int, _Request] = OrderedDict()
        self._short: OrderedDict[int, None] = OrderedDict()
        """The numbers of those with a short history."""
        self._short_weight, self._short_room = 0, capacity // 8
        self._crowded_out: FIFOCache[int, bool] = FIFOCache(_KEYS_REMEMBERED)
        """The key of the newest message of each that was evicted for lack of that room."""
        self._refused: FIFOCache[int, int] = FIFOCache(_KEYS_REMEMBERED)
        """The number of each request that was not admitted, by the key of its middle message."""
        self._lock = threading.Lock()
        self._clock = self._weight = self._hits = self._misses = 0

    @property
    def stats(self) -> CacheStats:
        return CacheStats(self._hits, self._misses, self._weight, self._capacity)

    def find(self, keys: Iterable[int]) -> list[Any]:
        """The entry of each key, or None."""
        return list(map(self._entries.get, keys))

    def count(self, *, is_hit: bool) -> None:
        with self._lock:
            self._hits += is_hit
            self._misses += not is_hit

    def keep(
        self,
        entries: Sequence[Entry],
        *,
        spent: Sequence[Entry] = (),
        missed: Sequence[int] = (),
        facts_to_come: int = 0,
        is_short: bool = False,
    ) -> None:
        """Marks a request's entries as used, adds the new ones if room can be made, and removes the `spent`.

        `missed` has the keys of its messages, if it is a long history that was not cached.
        """
        with self._lock:
            self._clock += 1
            new = {entry.key: entry for entry in entries if not entry.request and entry.key not in self._entries}
            known = {entry for entry in entries if entry.request}
            removed = {entry for entry in spent if entry.request} - known
            self._take_from_earlier_requests(known | removed)
            self._remove(removed)
            held, added = tuple(known), tuple(new.values())
            weight = _weigh(held)
            whole = weight + _weigh(added) + _PER_FACT * facts_to_come
            came_last = max([self._refused.pop(key, 0) for key in missed], default=self._clock)
            if self._make_room(whole, before=came_last):
                held, weight = held + added, whole
                self._entries |= new
                for entry in added:
                    entry.request = self._clock
            elif missed:
                self._refused[missed[len(missed) // 2]] = self._clock
            if held:
                self._requests[self._clock] = _Request(held, 0)
                if is_short and weight <= _HEAVIEST_SHORT:
                    self._short[self._clock] = None
                    if any(self._crowded_out.pop(key, False) for key in new):
                        self._short_room += 2 * weight  # the others are growing too
                self._set_weight(self._clock, weight)
            while self._short_weight > self._short_room and len(self._short) > 1:
                oldest = next(iter(self._short))
                self._crowded_out[self._requests[oldest].entries[-1].key] = True
                self._evict(oldest)
            self._make_room(0, before=self._clock + 1)  # the known entries may have gained facts

    def _take_from_earlier_requests(self, entries: set[Entry]) -> None:
        numbers, clock = set(map(_REQUEST, entries)), self._clock
        for entry in entries:
            entry.request = clock
        for number in numbers:
            earlier = self._requests[number]
            earlier.entries = tuple([entry for entry in earlier.entries if entry.request == number])
            if earlier.entries:
                self._set_weight(number, _weigh(earlier.entries))
            else:
                self._evict(number)

    def _make_room(self, weight: int, before: int) -> bool:
        """Evicts the oldest requests, if those numbered below `before` can free enough."""
        lacking, evicted = self._weight + weight - self._capacity, 0
        if weight > self._capacity:
            return False
        for number, request in self._requests.items():
            if lacking <= 0 or number >= before:
                break
            lacking -= request.weight
            evicted += 1
        if lacking > 0:
            return False
        for _ in range(evicted):
            self._evict(next(iter(self._requests)))
        return True

    def _set_weight(self, number: int, weight: int) -> None:
        request = self._requests[number]
        added, request.weight = weight - request.weight, weight
        self._weight += added
        self._short_weight += added if number in self._short else 0

    def _evict(self, number: int) -> None:
        self._set_weight(number, 0)
        self._short.pop(number, None)
        self._remove(self._requests.pop(number).entries)

    def _remove(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            entry.request = 0
            del self._entries[entry.key]


def _weigh(entries: Sequence[Entry]) -> int:
    own: int = sum(map(_WEIGHT, entries))
    return _PER_REQUEST + own + _PER_FACT * sum(map(len, map(_FACTS, entries)))
