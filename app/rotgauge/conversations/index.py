"""An LRU cache of conversations, looked up by their marks (see `index_keys`). Older ones are loaded from the store."""

from collections import OrderedDict
from collections.abc import Iterable
from itertools import count, islice

from rotgauge.model.conversation import Archive, Conversation

_PER_MARK = 8
"""A stock phrase marks many conversations. Only the latest are worth comparing."""
_BASE_BYTES = 4800
_MOST_OPEN = 10_000
"""A turn whose process died stays open for good."""


class Index:
    """Holds recent conversations within a memory limit, and finds them by id or by mark."""

    def __init__(self, archive: Archive | None, capacity_bytes: int) -> None:
        self._archive = archive
        self._capacity = capacity_bytes
        self._bytes = 0
        self._conversations: dict[str, Conversation] = {}
        self._idle: OrderedDict[str, None] = OrderedDict()
        self._open: OrderedDict[str, None] = OrderedDict()
        """Those that await a reply. They are not evicted, since the store does not have their last turn yet."""
        self._marked: dict[int, dict[str, None]] = {}
        self._clock = count(1)
        self._filed: dict[str, int] = {}

    def recency(self, conversation_id: str) -> int:
        """Higher for one filed later, and 0 outside memory. Ids tell the time only to the millisecond."""
        return self._filed.get(conversation_id, 0)

    def is_deleted(self, conversation_id: str) -> bool:
        """Whether the store has deleted it. If so, it is removed from memory too."""
        if self._archive is None or not self._archive.is_deleted(conversation_id):
            return False
        self._remove(conversation_id)
        return True

    def get(self, conversation_id: str) -> Conversation | None:
        if self.is_deleted(conversation_id):
            return None
        known = self._conversations.get(conversation_id)
        return known or (self._archive.load(conversation_id) if self._archive else None)

    def recent(self, marks: Iterable[int]) -> list[Conversation]:
        ids: dict[str, None] = {}
        for mark in marks:
            if holders := self._marked.get(mark):
                ids.update(dict.fromkeys(islice(reversed(holders), _PER_MARK)))
        return [self._conversations[conversation_id] for conversation_id in ids if not self.is_deleted(conversation_id)]

    def archived(self, marks: list[int]) -> list[Conversation]:
        """Leaves out those in memory, whose state is newer than the archive's."""
        if self._archive is None or not marks:
            return []
        found = self._archive.find(marks)
        return [one for one in found if one.id not in self._conversations and not self.is_deleted(one.id)]

    def put(self, conversation: Conversation) -> None:
        self._remove(conversation.id)
        self._conversations[conversation.id] = conversation
        self._filed[conversation.id] = next(self._clock)
        self._bytes += _weight(conversation)
        for mark in conversation.marks:
            self._marked.setdefault(mark, {})[conversation.id] = None
        (self._open if conversation.last.answered is None else self._idle)[conversation.id] = None
        if len(self._open) > _MOST_OPEN:
            self._remove(next(iter(self._open)))
        while self._bytes > self._capacity and (oldest := next(iter(self._idle), conversation.id)) != conversation.id:
            self._remove(oldest)

    def _remove(self, conversation_id: str) -> None:
        old = self._conversations.pop(conversation_id, None)
        if old is None:
            return
        del self._filed[conversation_id]
        del (self._open if old.last.answered is None else self._idle)[conversation_id]
        self._bytes -= _weight(old)
        for mark in old.marks:
            holders = self._marked[mark]
            del holders[conversation_id]
            if not holders:
                del self._marked[mark]


def _weight(conversation: Conversation) -> int:
    """Roughly what it takes in memory, its place in the index included."""
    entries = len(conversation.occurrences) + len(conversation.truncations) + len(conversation.rules)
    noted = sum([500 + len(note.text or "") for note in conversation.ledger.notes])
    assembly = conversation.last.assembly
    noted += sum([400 + 40 * len(one.words + one.asked) for one in assembly.documents + assembly.lost])
    return _BASE_BYTES + noted + 4 * len(conversation.last.keys) + 100 * (entries + len(conversation.last.images.ids))
