"""How large a context is, and how large it may be."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct

from rotgauge.model.context import Message

T = TypeVar("T")
PARTS = ("instructions", "tool_definitions", "user", "assistant", "tool_output", "media", "overhead")
_UNSEEN = 1.6
"""No tokenizer differs this much, so the model read something that was not counted."""


class Tokens(Struct, frozen=True):
    estimated: int = 0
    """The sum of the parts, made before the reply is known."""
    reported: int | None = None
    instructions: int = 0
    tool_definitions: int = 0
    user: int = 0
    assistant: int = 0
    tool_output: int = 0
    media: int = 0
    overhead: int = 0

    def size(self, partial: bool) -> int:
        """Only the provider's count covers the history that it holds, or a system prompt that a log leaves out."""
        reported = self.reported or 0
        return max(self.estimated, reported) if partial or reported > self.estimated * _UNSEEN else self.estimated


class Entry(Struct, frozen=True):
    """A message at its place in one turn's context."""

    item: int | None
    """Its index in the request's message list; None for the preamble and for history that the provider holds."""
    message: Message
    start: int
    """Tokens before it."""
    tokens: int
    block_tokens: tuple[int, ...]


def entries_with(entries: Iterable[Entry], derive: Callable[[Message], T]) -> list[tuple[Entry, T]]:
    """Those whose message's `fact` is not empty, each with it. One that is known to be empty costs no call."""
    return [(e, found) for e in entries if e.message.facts.get(derive, True) and (found := e.message.fact(derive))]


class Basis(StrEnum):
    CONFIGURED = "configured"
    MEASURED = "measured"
    PUBLISHED = "published"
    GUESS = "guess"


class Budget(Struct, frozen=True):
    usable: int
    nominal: int | None
    """Unknown for a model that is not in the catalogue."""
    basis: Basis
