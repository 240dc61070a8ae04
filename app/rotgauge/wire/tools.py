"""Parses tool definitions in OpenAI's and Anthropic's spellings, and tells who runs each tool."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from rotgauge.model.context import Tool
from rotgauge.wire.values import Json, canonical, mapping, mappings, string

_VERSION = re.compile(r"_20\d\d_?\d\d_?\d\d$")
_CLIENT_TYPES = {
    *("function", "custom", "namespace", "local_shell", "apply_patch", "computer", "computer_use_preview"),
    *("bash", "text_editor", "memory", "computer_toolset", "browser_toolset", "wait"),
}
_PROVIDER_TYPES = {
    *("mcp", "web_search", "web_search_preview", "file_search", "code_interpreter", "image_generation", "clock"),
    *("programmatic_tool_calling", "tool_search", "video_read"),
    *("mcp_toolset", "web_fetch", "code_execution", "advisor", "tool_search_tool_bm25", "tool_search_tool_regex"),
}


class RunBy(Enum):
    """Who carries out a call of a tool."""

    CLIENT = auto()
    PROVIDER = auto()
    UNKNOWN = auto()


def type_of(tool: Json) -> str:
    """The tool's type without its date. Anthropic's own functions have none, and Gemini's tools are a bare key."""
    if kind := string(tool.get("type")):
        return _VERSION.sub("", kind)
    return "function" if "name" in tool or "function" in tool else next(iter(tool), "function")


def run_by(tool: Json) -> RunBy:
    kind = type_of(tool)
    if kind == "shell":
        return RunBy.CLIENT if mapping(tool.get("environment")).get("type", "local") == "local" else RunBy.PROVIDER
    if kind in _PROVIDER_TYPES:
        return RunBy.CLIENT if tool.get("execution") == "client" else RunBy.PROVIDER
    return RunBy.CLIENT if kind in _CLIENT_TYPES else RunBy.UNKNOWN


def definitions(value: Any) -> Iterator[Tool]:
    """The tools of a list. A hosted tool's settings are left out, since an MCP server's hold its credentials."""
    for tool in mappings(value):
        kind = type_of(tool)
        deferred = tool.get("defer_loading") is True
        if kind == "namespace":
            yield from definitions(tool.get("tools"))
        elif kind in ("function", "custom"):
            spec = mapping(tool.get(kind)) or tool
            schema = spec.get("parameters") or spec.get("input_schema") or spec.get("format")
            yield Tool(string(spec.get("name")), string(spec.get("description")), schema, deferred=deferred)
        else:
            name = string(tool.get("name")) or string(tool.get("type")) or kind
            yield Tool(name, hosted=run_by(tool) is not RunBy.CLIENT, deferred=deferred)


def listed_in(holder: Json) -> str:
    """The text of the definitions that an item or block of the history adds, by which they are counted."""
    listed = holder.get("tools")
    changes = [*mappings(mapping(listed).get("add")), *mappings(mapping(listed).get("replace"))]
    inline = [change.get("definition") for change in (*changes, mapping(holder.get("tool")))]
    found = definitions([*mappings(listed), *inline])
    return "\n".join(f"{tool.name} {tool.description} {canonical(tool.schema or {})}" for tool in found)
