"""The tokens that each kind of prompt template adds around messages, calls and tool definitions.

Providers do not publish these. The message framing is that of OpenAI's cookbook; the rest is what recorded usage shows
across models and requests.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.model.context import Api, Tool
from rotgauge.model.profile import Template
from rotgauge.tokens.definitions import json_definition, json_schema, openai_schema, typescript_definition


class Framing(Struct, frozen=True, kw_only=True):
    """One template's overhead, in tokens, and the way in which it writes out tools and schemas."""

    request: int = 3
    """Opens the reply."""
    message: int = 4
    call: int
    result: int
    parallel: int = 0
    """Around several calls in one message."""
    names_results: bool = False
    """A result is headed by its tool's name."""
    write_tool: Callable[[Tool], str] = json_definition
    tool: int = 0
    """Around each definition."""
    tools: int = 0
    """Around all of them."""
    added_tools: int = 0
    """Around definitions that arrive within the history."""
    builtin: dict[str, int] = {}
    """The definitions that the provider writes for tools that the client runs."""
    write_schema: Callable[[Any], str] = json_schema
    schema: int = 0
    """Around an output schema."""


_CHATML = Framing(
    call=3,
    result=2,
    parallel=20,
    names_results=True,
    write_tool=typescript_definition,
    tools=15,
    write_schema=openai_schema,
    schema=8,
)
# Reasoning models also name a channel and a content type, and get a wrapper tool of about 80 tokens for parallel calls.
_HARMONY = replace(_CHATML, request=2, call=6, result=6, parallel=0, tools=95, added_tools=80)

_CLAUDE_BUILTIN = {"bash": 245, "str_replace_editor": 700, "str_replace_based_edit_tool": 700, "computer": 735}

_FRAMINGS: dict[Template, Framing] = {
    "chatml": _CHATML,
    "harmony": _HARMONY,
    "claude": Framing(call=26, result=20, parallel=20, schema=112, builtin=_CLAUDE_BUILTIN),
    "generic": Framing(call=10, result=4, tool=8, tools=40),
}
# Responses writes the same content under shorter headings, and has no wrapper for parallel calls.
_ON_RESPONSES: dict[Template, Framing] = {
    "chatml": replace(_CHATML, result=0, tools=10, schema=4),
    "harmony": replace(_HARMONY, tools=15, schema=4),
}


def framing_for(template: Template, api: Api) -> Framing:
    return (_ON_RESPONSES.get(template) if api is Api.RESPONSES else None) or _FRAMINGS[template]
