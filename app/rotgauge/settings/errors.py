"""Says what is wrong with a setting, where it came from, and what may have been meant."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches

from pydantic_core import ErrorDetails

from rotgauge.settings.keys import KeyPath, names_at

# URLs carry passwords and keys, so their values are never shown.
_SECRET = frozenset({"upstream", "store", "admin_token", "judge_url", "judge_command", "judge_key", "notify"})
_LONGEST_SHOWN = 30


class SettingsError(Exception):
    """The configuration cannot be used. Each line of the message is one fault, and none holds a secret."""


def explain(error: ErrorDetails, spell: Callable[[KeyPath], str]) -> str:
    """Words a pydantic error for the user.

    `spell` writes a key as its source does: `checks.x` in a file, or `ROTGAUGE_CHECKS__X` for a variable.
    """
    path = [key for key in error["loc"] if isinstance(key, str)]
    if error["type"] == "extra_forbidden":
        return f"unknown setting {spell(path)}. {_instead(path, spell)}"
    value = error["input"]
    shown = _may_show(path, value)
    subject = f"bad value {value!r} for {dotted(path)}" if shown else f"bad value for {dotted(path)}"
    if error["type"] in ("enum", "literal_error"):
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        return f"{subject}. Did you mean {nearest(str(value), choices)}? Choose from: {', '.join(choices)}."
    if path[-1:] == ["rules"] and error["type"] == "dict_type":
        return f"bad value for {dotted(path)}: give each rule a named table, as [{dotted(path)}.NAME]."
    if error["type"] in ("model_type", "dict_type"):
        return f"bad value for {dotted(path)}: expected a table."
    return f"{subject}: {error['msg'].removeprefix('Value error, ').replace('Input should be', 'expected')}."


def dotted(path: KeyPath) -> str:
    return ".".join(str(key) if re.fullmatch(r"[\w-]+", str(key)) else f'"{key}"' for key in path)


def _may_show(path: Sequence[str], value: object) -> bool:
    # A long value, or a URL, may be a secret put under the wrong name.
    text = str(value)
    harmless = isinstance(value, str | int | float) and len(text) <= _LONGEST_SHOWN and "://" not in text
    return harmless and _SECRET.isdisjoint(path)


def _instead(path: Sequence[str], spell: Callable[[KeyPath], str]) -> str:
    *table, key = path
    name = key.lower().replace("-", "_")
    if table and name in names_at(()) and name not in names_at(table):
        return f"It belongs at the top level, as {spell([name])}."
    if not table and name in names_at(["checks"]):
        return f"Did you mean {spell(['checks', name])}?"
    names = names_at(table)
    return f"Did you mean {spell([*table, nearest(name, names)])}?" if names else "That table takes no keys."


def nearest(name: str, names: Sequence[str]) -> str:
    """The name that was most likely meant: a near match, then one that contains `name`, then the least unlike."""
    containing = [other for other in names if len(name) > 2 and name in other]
    return (get_close_matches(name, names, 1, 0.8) or containing or get_close_matches(name, names, 1, 0))[0]
