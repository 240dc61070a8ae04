"""Parses a request's tool definitions, in the spelling of any of the three APIs."""

from collections.abc import Iterator
from typing import Any

from rotgauge.model.context import Tool
from rotgauge.wire.values import mapping, mappings, string

# The provider defines these, but the client runs them.
_RUN_BY_CLIENT = ("bash", "text_editor", "computer", "memory", "local_shell", "shell", "apply_patch", "browser")


def definitions(value: Any) -> Iterator[Tool]:
    """A hosted tool's settings are left out: an MCP server's hold its credentials."""
    for tool in mappings(value):
        kind = string(tool.get("type")) or "function"
        deferred = tool.get("defer_loading") is True
        if kind == "namespace":
            yield from definitions(tool.get("tools"))
        elif kind in ("function", "custom"):
            spec = mapping(tool.get(kind)) or tool
            schema = spec.get("parameters") or spec.get("input_schema") or spec.get("format")
            yield Tool(string(spec.get("name")), string(spec.get("description")), schema, deferred=deferred)
        else:
            hosted = not kind.startswith(_RUN_BY_CLIENT) and tool.get("execution") != "client"
            yield Tool(string(tool.get("name")) or kind, hosted=hosted, deferred=deferred)
