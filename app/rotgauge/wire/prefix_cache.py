"""Remembers how long requests began, so that the next turn need not split the same messages again."""

import threading
from collections.abc import Sequence

from cachetools import LRUCache
from msgspec import Struct

from rotgauge.model.hashing import digest
from rotgauge.wire.spans import Span

SHORTEST_BODY = 32_768
_SAMPLE = 1024


class Prefix(Struct, frozen=True):
    """A body up to its last message, which is left out because a client may still move a cache marker there."""

    start: int
    """Of its first message."""
    end: int
    digest: int
    keys: tuple[int, ...]
    """Of its messages, in the reader's cache."""

    def cut_from(self, body: bytes) -> bytes:
        """The same request without these messages."""
        view = memoryview(body)
        return b"".join((view[: self.start], view[self.end :]))


class PrefixCache:
    """An LRU cache that finds the known `Prefix` of a body. Thread-safe."""

    def __init__(self, capacity_bytes: int) -> None:
        self._known: LRUCache[int, Prefix] = LRUCache(capacity_bytes, _weight)
        self._lock = threading.Lock()

    def of(self, body: bytes, salt: int) -> Prefix | None:
        if len(body) < SHORTEST_BODY:
            return None
        with self._lock:
            known = self._known.get(_sample(body) ^ salt)
        return known if known and digest(memoryview(body)[: known.end]) == known.digest else None

    def keep(self, body: bytes, salt: int, rest: bytes, items: Sequence[Span], keys: Sequence[int]) -> None:
        """`items` were cut from `rest`, which is `body` or its end after an opening. `keys` are those of `body`."""
        if len(body) < SHORTEST_BODY or len(items) < 2:
            return
        start, last = place(items[0], rest), place(items[-1], rest)
        if start is None or last is None:
            return
        end = last + len(body) - len(rest)
        opening = Prefix(start, end, digest(memoryview(body)[:end]), tuple(keys[:-1]))
        if _weight(opening) <= self._known.maxsize:
            with self._lock:
                self._known[_sample(body) ^ salt] = opening


def place(item: Span, body: bytes) -> int | None:
    """A span does not know where it was cut from, so that is certain only if its bytes stand nowhere else."""
    needle = memoryview(item)
    at = body.find(needle)
    return at if at >= 0 and body.find(needle, at + 1) < 0 else None


def _sample(body: bytes) -> int:
    """From a place that is past most shared prompts, and that moves only when the body doubles."""
    at = 1 << (len(body).bit_length() - 2)
    return digest(body[at : at + _SAMPLE])


def _weight(opening: Prefix) -> int:
    return 500 + 48 * len(opening.keys)
