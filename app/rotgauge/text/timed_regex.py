"""Matches a user's regular expression within a time limit. `re` cannot be interrupted, and `regex` can."""

from functools import lru_cache

import regex

SECONDS = 0.1


@lru_cache(1024)
def compiled(pattern: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a valid regular expression: {error}") from None


def matches(pattern: str, text: str) -> bool:
    """Raises `TimeoutError`. Other threads run meanwhile."""
    return compiled(pattern).search(text, timeout=SECONDS, concurrent=True) is not None
