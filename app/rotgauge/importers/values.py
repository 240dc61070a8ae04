"""Reads JSON fields leniently, giving an empty value for the wrong type, since log formats change between versions."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from rotgauge.text import unicode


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
    """Encodes an object with a list of already encoded items, so that a history is not encoded on every turn."""
    return unicode.encode_json(fields | {key: []}).removesuffix(b"]}") + b",".join(encoded) + b"]}"
