"""Decodes JSON leniently, and reads its fields safely: a value of the wrong type counts as absent."""

import json
from typing import Any

import msgspec

from rotgauge.text import unicode

Json = dict[str, Any]

_decode = msgspec.json.Decoder().decode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
# No real count is larger, and sums of such counts still fit a database column.
_LARGEST_COUNT = 2**40
_LONGEST_COUNT = len(str(_LARGEST_COUNT))


def load(raw: bytes | msgspec.Raw, *, mend: bool = True) -> Any:
    """The value, or None if it is not JSON. Python and JavaScript clients write more than msgspec accepts."""
    try:
        return _decode(raw)
    except (ValueError, RecursionError):
        pass
    try:
        value = json.loads(unicode.decode(bytes(raw)).removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None
    return mended(value) if mend else value


def mended(value: Any) -> Any:
    """With surrogate halves joined or replaced, so that every string can be encoded later."""
    try:
        return json.loads(unicode.well_formed(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        return None


def canonical(value: Any) -> str:
    """One spelling for a value, since a client writes a reply's JSON back in its own spacing and key order."""
    try:
        return _encode_sorted(value).decode()
    except RecursionError:
        return ""


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def optional(value: Any) -> str | None:
    return string(value) or None


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Json]:
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []


def count(value: Any) -> int | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, str) and value.isdecimal() and len(value) <= _LONGEST_COUNT:
        value = int(value)  # protobuf's JSON writes 64-bit integers as strings, and gateways pass them on
    return value if type(value) is int and 0 <= value <= _LARGEST_COUNT else None
