"""Edits to a tool result, and the interface that saves a result's original text under a handle."""

import re
from collections.abc import Collection, Mapping
from typing import Protocol

from msgspec import Struct

HANDLE_PREFIX = "rg_"
HANDLE_DIGITS = 32
HANDLE = re.compile(rf"{HANDLE_PREFIX}[0-9a-f]{{{HANDLE_DIGITS}}}")
FAILURE_LEAD = "[This attempt was rejected: "
"""How the line that marks a failure begins."""

_RANGE = re.compile(r"([0-9]{1,12})(?:(-)([0-9]{0,12}))?")


class MarkResult(Struct, frozen=True):
    """A line to put before a result. It is made before any other edit to that result."""

    item: int
    block: int
    line: str


class ReplaceResult(Struct, frozen=True):
    """A shorter text for a result. Within one message, the last block is replaced first."""

    item: int
    block: int
    text: str


class Originals(Protocol):
    """Saves the full text of trimmed results."""

    def handle(self, text: str) -> str:
        """The same for the same text, and not to be worked out without the keeper's secret."""

    def keep(self, conversation: str, texts: Mapping[str, str]) -> Collection[str]:
        """Commits each text under its handle, and gives the handles that can now be fetched."""


class Unkept:
    """An `Originals` that stores nothing, for working out what `trim` would do. Its handle leads nowhere."""

    def handle(self, text: str) -> str:
        return HANDLE_PREFIX + "0123456789abcdef" * 2

    def keep(self, conversation: str, texts: Mapping[str, str]) -> Collection[str]:
        return texts.keys()


UNKEPT = Unkept()


def lines_of(original: bytes, wanted: str | None) -> bytes:
    """The lines `7`, `7-20` or `7-`, counted from 1, with their line ends. Raises `ValueError` for any other range."""
    if not wanted:
        return original
    found = _RANGE.fullmatch(wanted)
    if not found or int(found[1]) < 1 or (found[3] and int(found[3]) < int(found[1])):
        raise ValueError("expected a line or a range of lines, counted from 1, as 7, 7-20 or 7-")
    first = int(found[1])
    last = int(found[3]) if found[3] else None if found[2] else first
    # Only a line feed ends a line, as in the numbers that a trimmed result shows.
    lines = re.findall(rb"[^\n]*\n|[^\n]+", original)
    if first > len(lines):
        raise ValueError(f"the result ends at line {len(lines)}")
    return b"".join(lines[first - 1 : last])
