"""Parsed messages and toolboxes, kept under the hash of their bytes."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Least recently used, bounded by weight. It looks up a whole history under one lock, which cachetools cannot."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[int, T] = OrderedDict()
        self._weights: dict[int, int] = {}
        self._lock = threading.Lock()
        self.weight = 0

    def find(self, keys: Sequence[int]) -> list[T | None]:
        with self._lock:
            found = list(map(self._values.get, keys))
            touch = self._values.move_to_end
            for key, value in zip(keys, found, strict=True):
                if value is not None:
                    touch(key)
        return found

    def add(self, key: int, value: T, weight: int) -> T:
        """The value to use, which is the earlier one if another thread came first."""
        if weight > self._capacity:
            return value
        with self._lock:
            if key in self._values:
                return self._values[key]
            self._values[key] = value
            self._weights[key] = weight
            self.weight += weight
            while self.weight > self._capacity:
                oldest, _ = self._values.popitem(last=False)
                self.weight -= self._weights.pop(oldest)
        return value
