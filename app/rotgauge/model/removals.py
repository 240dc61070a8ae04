"""Edits that take something out of a request. Only an experiment makes them: no remedy may lose a client's words."""

from msgspec import Struct


class RemoveSentence(Struct, frozen=True):
    """Takes it out wherever it stands in the instructions, a user's words or a tool result."""

    text: str


class DropMessages(Struct, frozen=True):
    """Later items move up, so it is the last edit to name an item."""

    items: frozenset[int]
