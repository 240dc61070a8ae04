"""Compactions and other edits of the history, as found by comparing a request with the one before."""

from enum import StrEnum

from msgspec import Struct


class Manner(StrEnum):
    """How a history was compacted."""

    SUMMARY = "summary"
    WINDOW = "window"  # messages were dropped, with nothing in their place
    MASKED = "masked"  # old results were emptied or shortened where they stand
    PROVIDER = "provider"


class Compaction(Struct, frozen=True):
    """A shortening of the history, by the client or the provider, on one turn."""

    manner: Manner
    since: int
    """The turn on which this run of compactions began: a window slides on every turn."""
    messages: int = 0
    """How many were removed or masked."""
    entry: int | None = None
    """The index in the turn's entries of the summary, or of the first masked result."""
    client: str | None = None
    """Whose marker confirms it."""


class PrefixEdit(Struct, frozen=True):
    """The first place where the context differs from the previous one, which voids the prompt cache from there on."""

    entry: int | None
    """An index in the turn's entries; None for the tool definitions."""
    voided: int
    """Tokens of the previous request from there on."""
    for_images: bool = False
    """It made room for newer images."""


class Outline(Struct, frozen=True):
    """Hashes and sizes of a request's messages, stored so that the next turn can tell what was rewritten."""

    prints: bytes = b""
    """Four bytes for each message that a prompt cache reads, instructions included."""
    lengths: bytes = b""
    """Four bytes for each of the trace's keys: the characters of that message."""
    tools: int = 0
    summary: int = 0
    """A hash of the latest message that is marked as a summary."""
    compacted_at: int = 0
    compacting_since: int = 0
    edited_at: tuple[int, ...] = ()
    """The latest turns that voided the cache, this one included."""
