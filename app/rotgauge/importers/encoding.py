"""Parsed JSON back to bytes, in one form, so that a file's whitespace and escapes change nothing."""

import json
from typing import Any

import msgspec


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # Half a surrogate pair has no UTF-8, but it has a JSON escape.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")
