"""Remembers how long requests began, so that the next turn need not split the same messages again."""

import threading
from array import array
from collections.abc import Sequence

from cachetools import LRUCache
from msgspec import Struct
from xxhash import xxh3_64

from rotgauge.model.hashing import digest
from rotgauge.wire.spans import Span

SHORTEST_BODY = 32_768
_SAMPLE = 1024


class Prefix(Struct, frozen=True, gc=False):
    """A body up to its last message, which is left out because a client may still move a cache marker there."""

    start: int
    """Of its first message."""
    end: int
    hashed: xxh3_64
    """The state of its hash, from which that of a longer prefix goes on."""
    ending: int
    """A hash of its last bytes."""
    digests: "array[int]"
    """Of its messages."""

    def opens(self, body: bytes) -> bool:
        return xxh3_64(memoryview(body)[: self.end]).digest() == self.hashed.digest()

    def cut_from(self, body: bytes) -> bytes:
        """The same request without these messages."""
        view = memoryview(body)
        return b"".join((view[: self.start], view[self.end :]))


class PrefixCache:
    """An LRU cache that finds the known `Prefix` of a body. Thread-safe."""

    def __init__(self, capacity_bytes: int) -> None:
        self._known: LRUCache[int, Prefix] = LRUCache(capacity_bytes, _weight)
        self._lock = threading.Lock()

    def likely(self, body: bytes, salt: int) -> Prefix | None:
        """Judged by two samples. `Prefix.opens` makes sure."""
        if len(body) < SHORTEST_BODY:
            return None
        with self._lock:
            known = self._known.get(_sample(body) ^ salt)
        return known if known and _ending(body, known.end) == known.ending else None

    def keep(
        self, body: bytes, salt: int, known: Prefix | None, rest: bytes, items: Sequence[Span], digests: Sequence[int]
    ) -> None:
        """`rest` is `body` without its `known` prefix. `items` were cut from it, and have these `digests`."""
        if len(body) < SHORTEST_BODY or len(items) < 2:
            return
        start, last = known.start if known else place(items[0], rest), place(items[-1], rest)
        if start is None or last is None:
            return
        end = last + len(body) - len(rest)
        hashed, added = known.hashed.copy() if known else xxh3_64(), array("q", digests[:-1])
        hashed.update(memoryview(body)[known.end if known else 0 : end])
        prefix = Prefix(start, end, hashed, _ending(body, end), known.digests + added if known else added)
        if _weight(prefix) <= self._known.maxsize:
            with self._lock:
                self._known[_sample(body) ^ salt] = prefix


def place(item: Span, body: bytes) -> int | None:
    """A span does not know where it was cut from, so that is certain only if its bytes stand nowhere else."""
    needle = memoryview(item)
    at = body.find(needle)
    return at if at >= 0 and body.find(needle, at + 1) < 0 else None


def _sample(body: bytes) -> int:
    """From a place that is past most shared prompts, and that moves only when the body doubles."""
    at = 1 << (len(body).bit_length() - 2)
    return digest(body[at : at + _SAMPLE])


def _ending(body: bytes, end: int) -> int:
    return digest(body[max(end - _SAMPLE, 0) : end])


def _weight(prefix: Prefix) -> int:
    return 1200 + 8 * len(prefix.digests)
