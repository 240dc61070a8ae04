"""Lenient reads of a log's fields, whose forms change between versions of the program that wrote it."""

import json
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # Half a surrogate pair has no UTF-8, but it has a JSON escape.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def moment(value: Any) -> float:
    try:
        return datetime.fromisoformat(text(value)).timestamp()
    except (ValueError, OverflowError, OSError):
        return time.time()


def with_list(fields: dict[str, Any], key: str, encoded: Iterable[bytes]) -> bytes:
    """An object with a list whose items are already JSON, so that a history is encoded once, not on every turn."""
    return encode(fields | {key: []}).removesuffix(b"]}") + b",".join(encoded) + b"]}"
