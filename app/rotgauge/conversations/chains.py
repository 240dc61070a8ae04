"""Rebuilds the history behind `previous_response_id` or `conversation`, from the turns that passed through.

It is text, so it stays in memory. After a restart, or once it is evicted, the chain's turns are partial.
"""

from cachetools import LRUCache
from msgspec import Struct

from rotgauge.model.context import Context, Message
from rotgauge.model.hashing import digest
from rotgauge.model.reply import Reply

_BRANCH_POINTS = 200
_PER_MESSAGE = 2500


class Chain(Struct, frozen=True):
    """The messages that the provider holds for one conversation."""

    conversation: str
    messages: tuple[Message, ...]
    whole: bool
    """Its start was seen."""


class _Held(Struct, frozen=True):
    messages: tuple[Message, ...]
    whole: bool
    ends: dict[int, int]
    """How many of the messages each reply stands for. A client may go on from an earlier one."""
    size: int


class Chains:
    """An LRU cache of provider-held histories, by response id or conversation id."""

    def __init__(self, capacity_bytes: int) -> None:
        self._held: LRUCache[str, _Held] = LRUCache(capacity_bytes, lambda held: held.size)
        self._owners: LRUCache[int, str] = LRUCache(50_000)
        """By the hash of a handle, which a client can make as long as it likes."""

    def before(self, context: Context) -> Chain | None:
        handle = digest(context.previous_response or context.stored_conversation or "")
        owner = self._owners.get(handle)
        held = self._held.get(owner) if owner else None
        if owner is None or held is None or handle not in held.ends:
            return None
        return Chain(owner, held.messages[: held.ends[handle]], held.whole)

    def extend(self, conversation_id: str, context: Context, reply: Reply, *, whole: bool) -> None:
        old = self._held.pop(conversation_id, None)
        # A cached message keeps its request's body alive, and the same one from an earlier turn may not.
        parsed = {message.digest: message for message in old.messages if message.source is None} if old else {}
        messages = (*context.held, *[parsed.get(sent.digest, sent) for sent in context.messages], *reply.messages)
        ends = {handle: end for handle, end in old.ends.items() if end <= len(context.held)} if old else {}
        ends = dict(list(ends.items())[-_BRANCH_POINTS:])
        for handle in map(digest, filter(None, (reply.id, context.stored_conversation))):
            ends[handle] = len(messages)
            self._owners[handle] = conversation_id
        size = sum([message.size for message in messages]) * 3 // 2 + _PER_MESSAGE * len(messages)
        size += sum([len(source.body) for source in {message.source for message in messages} if source])
        if size <= self._held.maxsize:
            self._held[conversation_id] = _Held(messages, whole, ends, size)
