"""Searches a long text a slice at a time, since a regular expression holds the GIL until it returns."""

import re
from collections.abc import Iterator

SLICE = 65_536
LONGEST_MATCH = 1000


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
