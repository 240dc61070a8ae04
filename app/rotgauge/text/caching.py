"""A cache for functions of text, whose length the client chooses."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")


def short_cache(entries: int, longest: int = 1000) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Like `lru_cache`, but longer text is worked out each time, so the cache is bounded in bytes too."""

    def decorate(function: Callable[[str], T]) -> Callable[[str], T]:
        cached = lru_cache(entries)(function)

        @wraps(function)
        def choose(text: str) -> T:
            return cached(text) if len(text) <= longest else function(text)

        return choose

    return decorate
