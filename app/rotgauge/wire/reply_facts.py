"""Carries the facts of a reply over to its copy in the next request, which has the same blocks in other bytes."""

import threading
from collections.abc import Iterable
from typing import Any

from cachetools import FIFOCache

from rotgauge.model.context import Kind, Message, Role

_PER_MESSAGE = 2000
_PER_BYTE = 3


class ReplyFacts:
    """Thread-safe."""

    def __init__(self, capacity_bytes: int) -> None:
        self._waiting: FIFOCache[int, tuple[dict[object, Any], int]] = FIFOCache(capacity_bytes, lambda held: held[1])
        self._lock = threading.Lock()

    def keep(self, messages: Iterable[Message]) -> None:
        for message in messages:
            weight = _PER_MESSAGE + _PER_BYTE * message.size
            # An encrypted summary is told from the next by its message's bytes.
            if weight <= self._waiting.maxsize and all(block.kind is not Kind.COMPACTION for block in message.blocks):
                with self._lock:
                    self._waiting[_key(message)] = dict(message.facts), weight

    def add_to(self, message: Message) -> Message:
        if message.role is Role.ASSISTANT:
            with self._lock:
                message.facts, _ = self._waiting.pop(_key(message), (message.facts, 0))
        return message


def _key(message: Message) -> int:
    return hash((message.role, message.name, message.blocks))
