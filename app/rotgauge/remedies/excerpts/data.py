"""Shortens JSON to valid JSON of the same type."""

import json
import re
from typing import Any

import msgspec

from rotgauge.remedies.excerpts import lines
from rotgauge.remedies.excerpts.choosing import Terms, choose

_NOTE_KEY = "_trimmed"
_LONGEST_LABEL = 300
"""An agent may put a label or tags around the JSON."""
_OPENING = re.compile(r"""\{\s*"|\[\s*[\[{"\d-]|\A\s*["\[{]""")
_MOST_OPENINGS = 4
_LEAST_ROOM = 80
_DEEPEST = 12
_MOST_FIELDS = 24
"""An object with more members is a table, whose rows can be left out."""


def _number(text: str) -> msgspec.Raw:
    """As it was written: a float would round a price or an id."""
    return msgspec.Raw(text.encode())


_scan = json.JSONDecoder(parse_float=_number, parse_int=_number, parse_constant=_number).raw_decode


def shortened(text: str, room: int, terms: Terms, note: str) -> str | None:
    """None if the text is not one JSON value."""
    for opening in list(_OPENING.finditer(text, 0, _LONGEST_LABEL))[:_MOST_OPENINGS]:
        start = opening.end() - len(opening[0].lstrip())
        try:
            value, end = _scan(text, start)
        except (ValueError, RecursionError):
            continue
        if len(text) - end > _LONGEST_LABEL or end - start < len(text) // 2:
            continue
        try:
            short = _dumped(_noted(_shrunk(value, room, terms, 0), note))
        except (UnicodeEncodeError, RecursionError):  # half a surrogate pair, or nesting without end
            short = _dumped({"text": lines.shortened(text[start:end], room, terms), _NOTE_KEY: note})
        return text[:start] + short + text[end:]
    return None


def _dumped(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _noted(value: Any, note: str) -> object:
    if isinstance(value, dict):
        return value | {_unused(_NOTE_KEY, value): note}
    return [*value, {_NOTE_KEY: note}] if isinstance(value, list) else f"{value}\n[{note}]"


def _unused(key: str, taken: dict[str, Any]) -> str:
    while key in taken:
        key += "_"
    return key


def _shrunk(value: Any, room: int, terms: Terms, depth: int) -> Any:
    room = max(room, _LEAST_ROOM)
    if isinstance(value, str):
        return lines.shortened(value, room, terms) if len(value) > room else value
    if not isinstance(value, dict | list) or len(whole := _dumped(value)) <= room:
        return value
    if depth == _DEEPEST:
        return lines.shortened(whole, room, terms)
    keys = list(value) if isinstance(value, dict) else []
    members = list(value.values()) if isinstance(value, dict) else value
    rows = [_dumped({key: value[key]}) for key in keys] or [_dumped(member) for member in members]
    is_record = len(rows) <= (min(_MOST_FIELDS, room // 16) if keys else 2)
    places = list(range(len(rows))) if is_record else choose(rows, room, terms, room // 3)
    each = _fair_share([len(row) for row in rows], room) if is_record else room // 3
    kept = {at: _shrunk(members[at], each, terms, depth + 1) for at in places}
    if isinstance(value, dict):
        left_out = len(keys) - len(kept)
        gap = {_unused("…", value): f"{left_out:,} of {len(keys):,} members left out"} if left_out else {}
        return {keys[at]: member for at, member in kept.items()} | gap
    listed: list[object] = []
    following = 0
    for at, member in kept.items():
        if at > following:
            listed.append(f"… {at - following:,} of {len(rows):,} items left out")
        listed.append(member)
        following = at + 1
    return listed


def _fair_share(sizes: list[int], room: int) -> int:
    """The most that one member may take, where the small ones stay whole."""
    for taken, size in enumerate(sorted(sizes)):
        if size > room // (len(sizes) - taken):
            return room // (len(sizes) - taken)
        room -= size
    return max(sizes)
