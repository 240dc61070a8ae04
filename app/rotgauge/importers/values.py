"""Reads a log's numbers, times and content leniently, since log formats change between versions."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from rotgauge.text import unicode
from rotgauge.wire.values import Json, count, mappings, string


def number(value: Any) -> int:
    return count(value) or 0


def blocks(content: Any) -> list[Json]:
    """A message's content as a list of parts, even if it is one string."""
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else mappings(content)


def epoch(value: Any, per_second: int = 1) -> float:
    """A time since 1970, in seconds. If it is missing or absurd, the time now."""
    try:
        seconds = float(value) / per_second
    except (TypeError, ValueError, OverflowError):
        seconds = 0
    return seconds if 0 < seconds < 2**35 else time.time()


def moment(value: Any) -> float:
    try:
        return datetime.fromisoformat(string(value)).timestamp()
    except (ValueError, OverflowError, OSError):
        return time.time()


def with_list(fields: Json, key: str, encoded: Iterable[bytes]) -> bytes:
    """Encodes an object with a list of already encoded items."""
    return unicode.encode_json(fields | {key: []}).removesuffix(b"]}") + b",".join(encoded) + b"]}"
