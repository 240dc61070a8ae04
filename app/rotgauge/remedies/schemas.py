"""Fits a user's JSON Schema to the subsets that the APIs can enforce."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from rotgauge.text.caching import short_cache

Schema = dict[str, Any]

_PLAIN = ("type", "enum", "const", "required", "title", "description", "$ref")
_TABLES = ("properties", "$defs", "definitions")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


class Fitted(Struct, frozen=True):
    """A user's JSON Schema, in the forms that OpenAI and Anthropic accept."""

    whole: Schema
    strict: bool
    """OpenAI's strict mode takes it as it is."""
    closed: Schema | None
    """For Anthropic: objects take no other keys, and bounds are left out. None if it has no such form."""


class _UnfitError(Exception):
    pass


@short_cache(64, longest=64_000)
def fitted(text: str) -> Fitted:
    whole = {key: value for key, value in json.loads(text).items() if key not in ("$schema", "$id")}
    try:
        closed = _closed(whole)
        _refuse_cycles(closed, closed, (), set())
    except (_UnfitError, RecursionError):
        return Fitted(whole, False, None)
    strict = closed == whole and all(
        set(node.get("required", ())) == set(node.get("properties", ())) for node in _nodes(whole)
    )
    return Fitted(whole, strict, closed)


def _closed(node: Any) -> Schema:
    if not isinstance(node, dict) or node.keys().isdisjoint(("type", "enum", "const", "$ref", "anyOf", "oneOf")):
        raise _UnfitError
    if not node.keys().isdisjoint(("allOf", "prefixItems", "patternProperties")):
        raise _UnfitError
    kept = {key: node[key] for key in _PLAIN if key in node}
    kept |= {key: {name: _closed(inner) for name, inner in node[key].items()} for key in _TABLES if key in node}
    if choices := node.get("anyOf") or node.get("oneOf"):
        kept["anyOf"] = [_closed(choice) for choice in choices]
    if node.get("format") in _FORMATS:
        kept["format"] = node["format"]
    types = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
    if "array" in types:
        kept["items"] = _closed(node.get("items"))
    if "object" in types:
        named = node.get("properties", {}).keys()
        # To close a map, or an object whose keys are not all named, would forbid what the user wants.
        if not named or node.get("additionalProperties") or not named >= set(node.get("required", ())):
            raise _UnfitError
        kept["additionalProperties"] = False
    return kept


def _nodes(node: Schema, tables: tuple[str, ...] = _TABLES) -> Iterator[Schema]:
    yield node
    inner = [member for key in tables for member in node.get(key, {}).values()]
    for member in (*inner, *node.get("anyOf", ()), *([node["items"]] if "items" in node else ())):
        yield from _nodes(member, tables)


def _refuse_cycles(node: Schema, root: Schema, path: tuple[str, ...], cleared: set[str]) -> None:
    for reference in (inner["$ref"] for inner in _nodes(node, ("properties",)) if "$ref" in inner):
        table, _, name = reference.removeprefix("#/").partition("/")
        if reference in path or table not in _TABLES or name not in root.get(table, {}):
            raise _UnfitError
        if reference not in cleared:
            _refuse_cycles(root[table][name], root, (*path, reference), cleared)
            cleared.add(reference)
