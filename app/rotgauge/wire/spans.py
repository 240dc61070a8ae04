"""Cuts a JSON object or array into the exact bytes of its members, and joins them again."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec
from msgspec import Raw

from rotgauge.text import unicode

Span = bytes | Raw

_object = msgspec.json.Decoder(dict[str, Raw]).decode
_array = msgspec.json.Decoder(list[Raw]).decode
# Numbers stay strings: only their extent matters, and `int` refuses very long ones.
_scan = json.JSONDecoder(parse_int=str, strict=False).raw_decode
_TOKEN = re.compile(r"[ \t\r\n]*(.?)[ \t\r\n]*", re.DOTALL)


def members(raw: Span) -> dict[str, Span] | None:
    """None unless it is an object."""
    try:
        return dict(_object(raw))
    except (ValueError, RecursionError):
        found = _cut(raw, "{}")
        return None if found is None else dict(found)


def elements(raw: Span) -> list[Span] | None:
    """None unless it is an array."""
    try:
        return list(_array(raw))
    except (ValueError, RecursionError):
        found = _cut(raw, "[]")
        return None if found is None else [span for _, span in found]


def is_string(span: Span) -> bool:
    return bytes(memoryview(span)[:1]) == b'"'


def is_object(span: Span) -> bool:
    return bytes(memoryview(span)[:1]) == b"{"


def is_null(span: Span) -> bool:
    return bytes(memoryview(span)[:5]) == b"null"


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def join_members(spans: Mapping[str, Span]) -> bytes:
    return b"{" + b",".join(b"".join((encode(key), b":", span)) for key, span in spans.items()) + b"}"


def join_elements(spans: Iterable[Span]) -> bytes:
    return b"[" + b",".join(spans) + b"]"


def _cut(raw: Span, brackets: str) -> list[tuple[str, Span]] | None:
    """The slow way, for what msgspec refuses: half a surrogate pair, NaN, a byte order mark."""
    try:
        return list(_walk(unicode.escape_exact(bytes(raw)).removeprefix("\ufeff"), brackets))
    except (ValueError, RecursionError):
        return None


def _walk(text: str, brackets: str) -> Iterator[tuple[str, Span]]:
    opening, closing = brackets[0], brackets[1]
    token, at = _expect(text, 0, opening)
    if text.startswith(closing, at):
        token, at = _expect(text, at, closing)
    while token != closing:
        key = ""
        if opening == "{":
            _expect(text, at, '"')
            key, at = _scan(text, at)
            _, at = _expect(text, at, ":")
        _, end = _scan(text, at)
        yield key, unicode.unescape_exact(text[at:end])
        token, at = _expect(text, end, "," + closing)
    if at != len(text):
        raise ValueError("text after the value")


def _expect(text: str, at: int, allowed: str) -> tuple[str, int]:
    match = _TOKEN.match(text, at)
    if not match or not match[1] or match[1] not in allowed:
        raise ValueError(f"expected one of {allowed}")
    return match[1], match.end()
