"""The standing instructions of a turn, as they are stored to show what changed between two versions."""

from msgspec import Struct


class Sentence(Struct, frozen=True, array_like=True, gc=False):
    """One sentence of the instructions."""

    key: int
    """A hash of its words, without dates and the like."""
    text: str | None = None
    """Masked, and only as far as the capture level allows."""
