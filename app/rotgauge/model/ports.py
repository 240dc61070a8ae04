"""The interfaces through which the engine uses the judge model and the store that replicas share."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from msgspec import Struct

from rotgauge.model.conversation import Conversation
from rotgauge.model.rules import Layer


class InstructionText(Struct, frozen=True):
    """The instructions in one message."""

    layer: Layer
    text: str
    item: int | None = None
    position: int = 0


class Quote(Struct, frozen=True, order=True):
    """Words that the judge quoted, with the place where they were found in an `InstructionText`."""

    passage: int
    offset: int
    text: str


Claim = tuple[Quote, Quote]
"""Two instructions that cannot both hold, the earlier first."""


class Judge(Protocol):
    """The optional model that finds conflicts between instructions."""

    def claims(self, key: int, passages: Callable[[], Sequence[InstructionText]]) -> Sequence[Claim]:
        """What is known so far about the instructions with this hash. `passages` gives them masked, if needed."""


class UnreachableError(Exception):
    """The shared database did not answer. The fault is already reported."""


class Versioned(Struct, frozen=True):
    """A conversation's stored state, with the version that `SharedStore.swap` needs to replace it."""

    conversation: Conversation
    version: bytes


class SharedStore(Protocol):
    """Conversation states that several processes read and write. Every call may raise `UnreachableError`."""

    def find(self, marks: Collection[int]) -> Sequence[Versioned]:
        """The most recent conversations that have any of these marks."""

    def load(self, conversation_id: str) -> Versioned | None: ...

    def swap(self, conversation: Conversation, at: float, replaces: bytes | None) -> bytes | None:
        """Writes it and gives its version, unless the stored version is another than `replaces`."""
