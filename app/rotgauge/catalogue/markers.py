"""Finds the markers that clients leave where they cut something, and tells them from text that only quotes one."""

import re
import tomllib
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from importlib.resources import files

from msgspec import Struct


class Meaning(StrEnum):
    """What a client's marker says happened. These are the tables of `data/markers.toml`."""

    CUT = "cut"
    COMPACTED = "compacted"
    SUMMARY_REQUEST = "summary_request"
    MEDIA_UNSEEN = "media_unseen"
    MEDIA_SEEN = "media_seen"
    MEDIA_REMOVED = "media_removed"


class Marker(Struct, frozen=True):
    """A marker that was found, and the client that writes it."""

    client: str
    text: str
    """As it stands in the context."""


class _Pattern(Struct, frozen=True):
    client: str
    place: str
    literal: str
    """Its longest fixed part. Looking for that is many times faster than a regular expression."""
    regex: re.Pattern[str]


_SLOTS = {"{n}": r"\d[\d,.'\u00a0\u202f ]{0,14}(?<=\d)", "{*}": r"[\s\S]{0,200}?", "{w}": r"(?:[^\W_]|[ .…:-]){0,50}?"}
_SLOT = re.compile(r"(\{[nw*]\})")
# A string in source code is short. What stands around a real cut is long, also inside a JSON string.
_SOURCE_LINE = 200
_REACH = 300
_MOST_TRIES = 200
_LINE_START = re.compile(r"""(?:^|\\n|^[\w ]{1,30}:|^<\w{1,30}>|^\{\s*"\w+":\s*")\s*$""")
_COMMENT = re.compile(r"(?:^|[\s→:+-])(?:#|//|/\*)\s|^(?:\s*\d+[\t→:|])?\s*\*\s|re\.compile|[=(]\s*/")
_MEASURED_CUT = re.compile(r"(?:…|\.{3})\D*\d[\d,]{2,}\D*(?:…|\.{3})")
_ESCAPED_OR_APOSTROPHE = re.compile(r"\\.|(?<=\w\w)'(?=\w)|(?<=I)'")


def find(text: str, meaning: Meaning) -> Marker | None:
    """A marker of this meaning that a client put into `text`."""
    for pattern in _patterns()[meaning]:
        if pattern.literal in text:
            for match in _matches(text, pattern):
                if _is_real(text, match, pattern.place):
                    return Marker(pattern.client, match[0].strip())
    return None


def _matches(text: str, pattern: _Pattern) -> Iterator[re.Match[str]]:
    """Runs the regex only near occurrences of its literal, so that its cost does not grow with the text."""
    searched = 0
    for _ in range(_MOST_TRIES):
        at = text.find(pattern.literal, searched)
        if at < 0:
            return
        match = pattern.regex.search(text, max(searched, at - _REACH), at + len(pattern.literal) + _REACH)
        searched = match.end() if match else at + len(pattern.literal)
        if match:
            yield match


@cache
def _patterns() -> dict[Meaning, tuple[_Pattern, ...]]:
    data = tomllib.loads(files(__package__).joinpath("data/markers.toml").read_text(encoding="utf-8"))
    return {
        meaning: tuple(
            _compile(client, place, text)
            for client, places in data[meaning].items()
            for place, texts in places.items()
            for text in texts
        )
        for meaning in Meaning
    }


def _compile(client: str, place: str, text: str) -> _Pattern:
    parts = _SLOT.split(text)
    regex = "".join(_SLOTS.get(part) or re.escape(part) for part in parts)
    return _Pattern(client, place, max(parts[::2], key=len), re.compile(regex))


def _is_real(text: str, match: re.Match[str], place: str) -> bool:
    if place == "whole":
        return text.strip() == match[0]
    start, end = match.span()
    before = text[max(0, start - _SOURCE_LINE) : start].rpartition("\n")[2]
    after = text[end : end + _SOURCE_LINE].partition("\n")[0]
    if place == "line" and not _LINE_START.search(before):
        return False
    if len(before) == _SOURCE_LINE or len(after) == _SOURCE_LINE:
        return True
    # A cut can fall inside a string of printed JSON. Code that writes a marker has a placeholder for its number.
    if _MEASURED_CUT.fullmatch(match[0]) and (before[-1:].isalnum() or after[:1].isalnum()):
        return True
    return not (_is_quoted(before, after) or _COMMENT.search(before) or _in_long_string(text, start, end))


def _is_quoted(before: str, after: str) -> bool:
    before = _ESCAPED_OR_APOSTROPHE.sub("", before)
    return any(before.count(quote) % 2 and quote in after for quote in "\"'`")


def _in_long_string(text: str, start: int, end: int) -> bool:
    """Between triple quotes that open and close nearby."""
    before, after = text[max(0, start - _SOURCE_LINE) : start], text[end : end + _SOURCE_LINE]
    return any(
        quotes in after and re.search(rf"[=(]\s*[a-z]{{0,2}}{quotes}(?:(?!{quotes})[\s\S])*$", before)
        for quotes in ('"""', "'''")
    )
