"""The content hash (XXH3) that all packages use. Its values are stored, so it must never change."""

from collections.abc import Iterable
from typing import Any

from xxhash import xxh3_64, xxh3_64_intdigest

from rotgauge.text import unicode

_SLICE = 2**18


def digest(data: str | bytes | memoryview) -> int:
    """A 63-bit hash, so that it fits a signed column in any database."""
    if isinstance(data, str):
        if len(data) > _SLICE:
            return _in_slices(data)
        data = unicode.encode_exact(data)
    return xxh3_64_intdigest(data) >> 1


def _in_slices(text: str) -> int:
    """Encoding megabytes in one call would keep other threads waiting."""
    state = xxh3_64()
    for start in range(0, len(text), _SLICE):
        state.update(unicode.encode_exact(text[start : start + _SLICE]))
    return state.intdigest() >> 1


def digests(buffers: Iterable[Any]) -> list[int]:
    """The `digest` of each, for anything that has the buffer protocol."""
    return [hashed >> 1 for hashed in map(xxh3_64_intdigest, buffers)]


def combine(*parts: object) -> int:
    """One hash for several strings and numbers, in order."""
    return digest("\x1f".join(map(str, parts)))
