"""How a request rewrote what the turn before it had sent."""

from enum import StrEnum

from msgspec import Struct


class Manner(StrEnum):
    SUMMARY = "summary"
    WINDOW = "window"  # messages were dropped, with nothing in their place
    MASKED = "masked"  # old results were emptied or shortened where they stand
    PROVIDER = "provider"


class Compaction(Struct, frozen=True):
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
    """The first place where the context differs from the one before."""

    entry: int | None
    """An index in the turn's entries; None for the tool definitions."""
    voided: int
    """Tokens of the previous request from there on."""
    for_images: bool = False
    """It made room for newer images."""


class Outline(Struct, frozen=True):
    """What the next turn needs in order to see a rewrite. It is stored."""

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
