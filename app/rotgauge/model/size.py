"""A context's size in tokens, and the budget that it is compared with."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import TypeVar

from msgspec import Raw, Struct

from rotgauge.model.context import Message, Stretch, found_in
from rotgauge.model.joined import Joined

T = TypeVar("T")
PARTS = ("instructions", "tool_definitions", "user", "assistant", "tool_output", "media", "overhead")
_UNSEEN = 1.6
"""No tokenizer differs this much, so the model read something that was not counted."""


class Tokens(Struct, frozen=True):
    """A request's estimated tokens, by part of the context, and the count that the provider reported."""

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

    def by_part(self, partial: bool) -> dict[str, int]:
        """The parts of `size`. What the provider counted beyond the estimate is overhead too."""
        parts = {part: getattr(self, part) for part in PARTS}
        return parts | {"overhead": self.overhead + self.size(partial) - self.estimated}


class Entry(Struct, frozen=True, gc=False):
    """A message at its place in one turn's context."""

    item: int | None
    """Its index in the request's message list; None for the preamble and for history that the provider holds."""
    message: Message
    start: int
    """Tokens before it."""
    tokens: int
    block_tokens: tuple[int, ...]


class Sizes(Struct, frozen=True, array_like=True):
    """The tokens of a stretch's messages. The first two fields are MessagePack values, one for each message."""

    totals: bytes
    blocks: bytes
    parts: list[int]
    """In the order of `PARTS`."""
    unreasoned: "Sizes | None" = None
    """The same without any reasoning, if there is some."""


def packed_array(length: int, values: Iterable[bytes]) -> Raw:
    """A MessagePack array, from runs of values that are already encoded."""
    return Raw(b"".join([b"\xdd", length.to_bytes(4), *values]))


class Entries(Joined[Entry]):
    """The entries of a whole context, with the stretches on which passes over it are cached."""

    __slots__ = ("sizes", "stretches")

    def __init__(
        self, stretches: list[Stretch], build: Callable[[int], Sequence[Entry]], sizes: Sequence[Sizes] = ()
    ) -> None:
        super().__init__([len(own.messages) for own in stretches], build)
        self.stretches = stretches
        self.sizes = sizes


def stretches_of(entries: Sequence[Entry]) -> list[Stretch]:
    return entries.stretches if isinstance(entries, Entries) else [Stretch(0, [entry.message for entry in entries])]


def entries_before(entries: Sequence[Entry], end: int) -> Entries:
    """`entries[:end]`, with the stretches that it holds whole."""
    kept = [
        own if own.start + len(own.messages) <= end else Stretch(own.start, own.messages[: end - own.start])
        for own in stretches_of(entries)
        if own.start < end
    ]
    return Entries(kept, lambda number: entries[kept[number].start : kept[number].start + len(kept[number].messages)])


def entries_with(entries: Sequence[Entry], derive: Callable[[Message], T | None]) -> list[tuple[Entry, T]]:
    """Those whose message's `fact` is not empty, each with it."""
    return [(entries[index], found) for index, found in found_in(stretches_of(entries), derive)]


class Basis(StrEnum):
    """Where a usable budget comes from."""

    CONFIGURED = "configured"
    MEASURED = "measured"
    PUBLISHED = "published"
    GUESS = "guess"


class Budget(Struct, frozen=True):
    """The context size up to which a model works well (`usable`), and the most that it accepts (`nominal`)."""

    usable: int
    nominal: int | None
    """Unknown for a model that is not in the catalogue."""
    basis: Basis
