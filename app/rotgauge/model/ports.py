"""The interfaces through which the engine and the judge use the store."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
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


class AnswerStore(Protocol):
    """Keeps the judge's answers between runs. A fault is reported by the store, and is not raised."""

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, answer: str, conversation: str | None) -> None:
        """An answer about a conversation is deleted with it."""


class UnreachableError(Exception):
    """The shared database did not answer. The fault is already reported."""


class Versioned(Struct, frozen=True):
    """A conversation's stored state, with the version that `SharedStore.swap` needs to replace it."""

    conversation: Conversation
    version: bytes


class Gap(Enum):
    """What to do with a request whose previous turn is not in the shared store."""

    WAIT = auto()  # raise `MissingTurnError`, so that the caller can try again
    ACCEPT = auto()  # no other process has that turn, so link as a single process would
    DOUBT = auto()  # another process may have it, so mark this turn `unlinked`


class SharedStore(Protocol):
    """Conversation states that several processes read and write. Every call may raise `UnreachableError`."""

    def find(self, marks: Collection[int]) -> Sequence[Versioned]:
        """The most recent conversations that have any of these marks."""

    def load(self, conversation_id: str) -> Versioned | None: ...

    def swap(self, conversation: Conversation, at: float, replaces: bytes | None) -> bytes | None:
        """Writes it and gives its version, unless the stored version is another than `replaces`."""

    def report_backlog(self, process: str, oldest: Mapping[int, float], at: float) -> None:
        """Stores, by the hash of each agent's name, the time of this process's oldest turn that awaits analysis."""

    def backlogs(self, except_of: str, since: float) -> Sequence[Mapping[int, float]]:
        """What the other processes have reported since that time."""
