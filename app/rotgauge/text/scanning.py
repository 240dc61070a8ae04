"""Scans long texts a part at a time.

A regular expression holds the GIL until it returns, so `search` and `matches` work in slices. A prompt with a timestamp
is a new text on every turn, so `pieces` cuts it where `cached` can keep the results for the parts that stay.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar, cast

from rotgauge.text.caching import SizedCache, short_cache

T = TypeVar("T")

SLICE = 65_536
LONGEST_MATCH = 1000
PIECE = 1500
_RESULT_BYTES = 1500
_RESULTS: SizedCache[tuple[object]] = SizedCache(entries=8192, size=8_000_000)


def search(pattern: re.Pattern[str], text: str, at: int = 0) -> re.Match[str] | None:
    """As `pattern.search`, for one that never looks further than `LONGEST_MATCH` from where it starts."""
    while at + SLICE < len(text):
        match = pattern.search(text, at, at + SLICE + LONGEST_MATCH)
        at += SLICE
        if match and match.start() < at:
            return match
    return pattern.search(text, at)


def lowered(text: str) -> str:
    """The text in lower case and of the same length, so that offsets carry over."""
    return "".join([text[at : at + SLICE].replace("İ", "i").lower() for at in range(0, len(text), SLICE)])


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """As `pattern.finditer`, for such a pattern that matches no empty text."""
    at = 0
    while match := search(pattern, text, at):
        yield match
        at = match.end()


def pieces(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of runs of whole lines, which end with a paragraph where they can."""
    start = 0
    while start < len(text):
        gap = text.find("\n\n", start + PIECE, start + 3 * PIECE) + 1 or text.find("\n", start + PIECE)
        yield start, (start := gap + 1 if gap > 0 else len(text))


def cached(function: Callable[..., T], piece: str, *given: Hashable) -> T:
    """`function(piece, *given)`, for a small result. The cache holds a hash of the piece, and not its text."""
    if len(piece) < PIECE:
        return function(piece, *given)
    key = function, hash(piece), given
    return cast(T, (_RESULTS.get(key) or _RESULTS.keep(key, (function(piece, *given),), _RESULT_BYTES))[0])


def search_prompt(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """As `search`, but it skips the pieces in which an earlier search found nothing."""
    if len(text) < 3 * PIECE:
        return pattern.search(text)
    found = (start for start, piece in _overlapping_pieces(text) if cached(_holds, piece, pattern))
    return next((pattern.search(text, start) for start in found), None)


@short_cache(2, 200_000)  # a dozen patterns search the same prompt in turn, and each piece keeps its hash
def _overlapping_pieces(text: str) -> list[tuple[int, str]]:
    return [(start, text[start : end + LONGEST_MATCH]) for start, end in pieces(text)]


def _holds(piece: str, pattern: re.Pattern[str]) -> bool:
    return pattern.search(piece) is not None
