"""A conversation index that reads from and writes to the shared database, and falls back on memory if that is down."""

from collections.abc import Callable, Iterable
from time import monotonic, time

from cachetools import LRUCache

from rotgauge.conversations.index import Index
from rotgauge.model.conversation import Archive, Conversation
from rotgauge.model.hashing import digest
from rotgauge.model.ports import SharedStore, UnreachableError, Versioned

_REMEMBERED = 20_000
_ATTEMPTS = 5
_OUTAGE_SECONDS = 300
"""For this long after a failure, a turn that is missing from the database may be in another process's memory."""


class WriteConflictError(Exception):
    """Another process changed the conversation since it was read. The step must be taken again."""


class SharedIndex(Index):
    """An `Index` for several processes. A write fails if another process changed the conversation first."""

    def __init__(
        self,
        archive: Archive | None,
        capacity_bytes: int,
        shared: SharedStore,
        storable: Callable[[Conversation], Conversation],
    ) -> None:
        """`storable` takes out what the database may not hold."""
        super().__init__(archive, capacity_bytes)
        self.is_blind = False
        """A read has failed since `look_afresh`."""
        self._shared = shared
        self._storable = storable
        self._read: dict[str, bytes] = {}
        """The versions that the step now running has seen."""
        self._written: LRUCache[str, int | None] = LRUCache(_REMEMBERED)
        """A hash of the version that memory's copy was stored as; None if it could not be."""
        self._overtaken = 0
        self._outage_until = 0.0

    @property
    def had_outage(self) -> bool:
        return monotonic() < self._outage_until

    def look_afresh(self) -> None:
        self._read.clear()
        self.is_blind = False

    def recency(self, conversation_id: str) -> int:
        """Which process filed it must not count, so turn ids decide."""
        return 0

    def get(self, conversation_id: str) -> Conversation | None:
        if self.is_deleted(conversation_id):
            return None
        try:
            filed = self._shared.load(conversation_id)
        except UnreachableError:
            self._note_failed_read()
            return self._conversations.get(conversation_id)
        if filed:
            return self._newer(filed)
        return self._conversations.get(conversation_id) if self._is_unwritten(conversation_id) else None

    def recent(self, marks: Iterable[int]) -> list[Conversation]:
        wanted = list(marks)
        remembered = super().recent(wanted)
        try:
            found = {filed.conversation.id: self._newer(filed) for filed in self._shared.find(wanted)} if wanted else {}
        except UnreachableError:
            self._note_failed_read()
            return remembered
        unwritten = [self.get(one.id) for one in remembered if one.id not in found and self._is_unwritten(one.id)]
        return [one for one in (*found.values(), *unwritten) if one and not self.is_deleted(one.id)]

    def archived(self, marks: list[int]) -> list[Conversation]:
        return []

    def was_deleted(self, conversation_id: str) -> bool:
        """The database held it once, and was just read without it."""
        is_absent = conversation_id not in self._read and not self.is_blind
        return is_absent and self._written.get(conversation_id) is not None

    def put(self, conversation: Conversation) -> None:
        try:
            version = self._shared.swap(self._storable(conversation), time(), self._read.get(conversation.id))
        except UnreachableError:
            version = None
        else:
            if version is None and self._overtaken < _ATTEMPTS:
                self._overtaken += 1
                raise WriteConflictError
        self._overtaken = 0
        self._written[conversation.id] = digest(version) if version else None
        super().put(conversation)

    def _note_failed_read(self) -> None:
        self.is_blind = True
        self._outage_until = monotonic() + _OUTAGE_SECONDS

    def _is_unwritten(self, conversation_id: str) -> bool:
        return self._written.get(conversation_id, 0) is None

    def _newer(self, filed: Versioned) -> Conversation:
        """Of two equal copies it gives memory's, which may have more text."""
        stored = filed.conversation
        self._read[stored.id] = filed.version
        own = self._conversations.get(stored.id)
        if own is None:
            return stored
        if self._is_unwritten(stored.id):
            return own if _progress(own) >= _progress(stored) else stored
        return own if self._written.get(stored.id) == digest(filed.version) else stored


def _progress(conversation: Conversation) -> tuple[int, str, bool]:
    last = conversation.last
    return last.number, last.turn_id, last.answered is not None
