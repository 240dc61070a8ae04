"""The edits that stay in a conversation whose model signs its reasoning over the history (`signed_edits = "keep"`).

`Patch`, `KeptEdit` and `Delta` are stored, so give each new field a default.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from rotgauge.model.record import Remedy


class Patch(Struct, frozen=True, omit_defaults=True):
    """The difference between one of the client's messages and what the model read in its place."""

    item: int
    parts: dict[int, bytes] = {}
    """The content parts that were replaced or added, by their index, as JSON with no cache marker."""
    after: bytes = b""
    """A message that was put after it."""


class KeptEdit(Struct, frozen=True, omit_defaults=True):
    """What a remedy meant by a patch."""

    remedy: Remedy
    item: int
    tokens: int
    note: str = ""
    """The text that was appended, for `remind` and `ledger`."""


class Delta(Struct, frozen=True, omit_defaults=True):
    """What one request added to the edits of the requests before it."""

    parent: int = 0
    """The version that it builds on. Version 0 is the client's own history."""
    patches: tuple[Patch, ...] = ()
    edits: tuple[KeptEdit, ...] = ()
    unsigned: tuple[int, ...] = ()
    """The messages whose thinking is left out from now on."""


class SentVersion(Struct, frozen=True):
    """Says that a request with this history went upstream with this version of the edits."""

    history: int
    version: int
    conversation: str
    delta: Delta | None = None
    """None if an earlier request made the version."""


class SignedHistory(Struct, frozen=True):
    """What the remedies must know of the edits that a request gets back."""

    open_from: int | None
    """The first message that no reply was signed over. None if no new edit may be made."""
    edits: tuple[KeptEdit, ...] = ()
    unsigned: frozenset[int] = frozenset()


class SentVersions(Protocol):
    """Stores `SentVersion` values. Both methods may raise `UnreachableError`."""

    @property
    def in_use(self) -> bool:
        """Whether any is stored. It answers from memory."""

    def find(self, histories: Collection[int]) -> Sequence[SentVersion]: ...

    def add(self, sent: Sequence[SentVersion]) -> None:
        """Returns once they are committed."""
