"""The cache for what is known of a word."""

from collections.abc import Callable
from typing import TypeVar

MOST_REMEMBERED = 20_000
LONGEST_REMEMBERED = 90
_T = TypeVar("_T")


class Memo(dict[str, _T]):
    """A bounded cache. A hit takes a third of the time that `lru_cache` does, and there is one for every word."""

    def __init__(self, make: Callable[[str], _T]) -> None:
        self._make = make

    def __missing__(self, text: str) -> _T:
        value = self._make(text)
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        if len(text) <= LONGEST_REMEMBERED:
            self[text] = value
        return value
