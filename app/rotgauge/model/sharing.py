"""How processes that serve the same conversations share what links their turns."""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from rotgauge.model.conversation import Conversation


class UnreachableError(Exception):
    """The shared database did not answer. The fault is already reported."""


class Filed(Struct, frozen=True):
    conversation: Conversation
    version: bytes


class Shared(Protocol):
    """Every call may raise `UnreachableError`."""

    def find(self, marks: Collection[int]) -> Sequence[Filed]:
        """The most recent conversations that have any of these marks."""

    def load(self, conversation_id: str) -> Filed | None: ...

    def swap(self, conversation: Conversation, at: float, replaces: bytes | None) -> bytes | None:
        """Writes it and gives its version, unless the stored version is another than `replaces`."""
