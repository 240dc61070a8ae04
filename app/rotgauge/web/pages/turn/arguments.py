"""Lays out a tool call's arguments for reading: a command as a command, an edit as a diff, and text unescaped."""

import json
import shlex
from collections.abc import Iterator
from difflib import unified_diff
from enum import StrEnum
from typing import Any, NamedTuple

from rotgauge.catalogue.tools import known_tools

_LONGEST_DIFFED = 500
"""In lines. Matching takes quadratic time, so a longer edit is shown as its two texts."""
_PATCH_STARTS = ("*** Begin Patch", "diff --git", "--- ", "@@")
_SHORT = 120


class Form(StrEnum):
    """How an argument is shown."""

    TEXT = "text"
    VALUE = "value"  # short enough to stand beside its name
    COMMAND = "command"
    DIFF = "diff"


class Argument(NamedTuple):
    """One argument of a tool call, ready to show."""

    name: str
    text: str
    form: Form


def arguments_of(text: str) -> list[Argument]:
    """Text that is not a JSON object, such as a custom tool's patch, is one argument with no name."""
    try:
        fields = json.loads(text)
        if isinstance(fields, dict):
            return list(_fields(fields))
    except (ValueError, RecursionError):
        pass
    return [Argument("", text, Form.DIFF if text.lstrip().startswith(_PATCH_STARTS) else Form.TEXT)]


def _fields(fields: dict[str, Any]) -> Iterator[Argument]:
    usual = known_tools().arguments
    roles = {
        name: role
        for role in ("command", "old", "text", "edits")
        for name in fields
        if name.lower().replace("_", "") in usual[role]
    }
    old, new = (next((name for name in roles if roles[name] == role), "") for role in ("old", "text"))
    diff = _diff(fields[old], fields[new]) if old and new else None
    for name, value in fields.items():
        role = roles.get(name)
        if diff and name in (old, new):
            if name == old:
                yield Argument(f"{old} → {new}", diff, Form.DIFF)
        elif role == "edits" and _is_list_of(dict, value):
            for edit in value:
                yield from _fields(edit)
        elif role == "command" and _is_list_of(str, value):
            yield Argument(name, shlex.join(value), Form.COMMAND)
        elif isinstance(value, str) and value.lstrip().startswith(_PATCH_STARTS):
            yield Argument(name, value, Form.DIFF)
        elif role == "command" and isinstance(value, str):
            yield Argument(name, value, Form.COMMAND)
        else:
            text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
            yield Argument(name, text, Form.VALUE if len(text) <= _SHORT and "\n" not in text else Form.TEXT)


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _diff(old: object, new: object) -> str | None:
    if not (isinstance(old, str) and isinstance(new, str)) or (old + new).count("\n") > _LONGEST_DIFFED:
        return None
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=_LONGEST_DIFFED, lineterm=""))
    return "\n".join(lines[3:])  # without the header
