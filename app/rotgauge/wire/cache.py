"""The LRU cache of parsed messages and tool definitions, keyed by the hash of their bytes."""

import threading
from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """An LRU cache bounded by weight and count. Unlike cachetools, it looks up a whole history under one lock."""

    def __init__(self, capacity: int, most_entries: int) -> None:
        self._capacity = capacity
        self._most_entries = most_entries
        self._values: OrderedDict[int, T] = OrderedDict()
        self._weights: dict[int, int] = {}
        self._lock = threading.Lock()
        self._weight = 0

    def find(self, keys: Sequence[int]) -> list[T | None]:
        with self._lock:
            found = list(map(self._values.get, keys))
            touch = self._values.move_to_end
            for key, value in zip(keys, found, strict=True):
                if value is not None:
                    touch(key)
        return found

    def find_all(self, keys: Sequence[int]) -> list[T] | None:
        """None if one is missing. It runs no Python for each key."""
        with self._lock:
            try:
                deque(map(self._values.move_to_end, keys), maxlen=0)
            except KeyError:
                return None
            return list(map(self._values.__getitem__, keys))

    def add(self, key: int, value: T, weight: int) -> T:
        """The value to use, which is the earlier one if another thread came first."""
        if weight > self._capacity:
            return value
        with self._lock:
            if key in self._values:
                return self._values[key]
            self._values[key] = value
            self._weights[key] = weight
            self._weight += weight
            while self._weight > self._capacity or len(self._values) > self._most_entries:
                oldest, _ = self._values.popitem(last=False)
                self._weight -= self._weights.pop(oldest)
        return value
