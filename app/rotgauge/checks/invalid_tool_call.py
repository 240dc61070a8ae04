"""A reply calls a tool that the request did not offer, or its arguments are not JSON or break the tool's schema.

Why it matters: the call fails or does something else, and the agent spends turns on the error. Calls that go wrong only
late in a run show that the model has lost sight of the tool definitions.

Fix: turn on the provider's strict mode for tools, offer fewer tools, or shorten the context.

Not reported: requests with no tool definitions, replies that were cut off, tools that the provider runs or defines,
tools whose input is not JSON, schemas that are invalid or too slow to test, or an unknown name where tools can be
loaded during the run.
"""

import json
from collections.abc import Iterator
from functools import lru_cache

from rotgauge.model.context import Block, Kind, Message, Tool, Toolbox, found_in
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.reply import Stop
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_QUOTED = 300
# Items of the history that bring more tools than the request's list has.
_MORE_TOOLS = ("additional_tools", "configuration_update", "mcp_list_tools", "tool_addition")
_NAME_FIX = "Check that the prompt and the history name only tools that are offered, or shorten the context."
_ARGUMENTS_FIX = "Turn on the provider's strict mode for this tool, simplify its schema, or shorten the context."


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply, toolbox = turn.reply, turn.context.toolbox
    if reply is None or reply.failed or reply.stop in (Stop.LENGTH, Stop.REFUSAL, Stop.OTHER) or not toolbox.tools:
        return
    calls = [b for message in reply.messages for b in message.blocks if b.kind is Kind.TOOL_CALL and not b.hosted]
    reported = set()
    for call in calls:
        if call.name and call.name not in reported and (finding := _finding(call, call.name, turn)):
            reported.add(call.name)
            yield finding


def _finding(call: Block, name: str, turn: Turn) -> Finding | None:
    toolbox = turn.context.toolbox
    quote = Evidence(None, f"{name} {call.text[:_QUOTED]}")
    schemas = toolbox.fact(_schemas).get(name)
    if schemas is None:
        if any(_may_mean(name, tool) for tool in toolbox.tools) or _may_have_more_tools(turn):
            return None
        message = "The reply calls a tool that the request does not offer."
        return Finding(Code.INVALID_TOOL_CALL, Severity.WARNING, message, _NAME_FIX, (quote,), subject="name")
    # Tools of different namespaces may share a name, so any of their schemas will do.
    faults = [_fault(call.text, schema) if schema else None for schema in schemas]
    if not all(faults):
        return None
    message = "The reply calls a tool with arguments that " + (
        "are not JSON." if faults[0] == "not JSON" else "break its schema."
    )
    evidence = (quote,) if faults[0] == "not JSON" else (quote, Evidence(None, faults[0]))
    return Finding(Code.INVALID_TOOL_CALL, Severity.WARNING, message, _ARGUMENTS_FIX, evidence, subject="arguments")


def _fault(arguments: str, schema: str) -> str | None:
    from rotgauge.text.timed_schema import fault_in

    try:
        return fault_in(json.loads(arguments, strict=False), schema) if _is_usable(schema) else None
    except json.JSONDecodeError:
        return "not JSON"
    except (TimeoutError, RecursionError, ValueError, ArithmeticError):
        return None


@lru_cache(256)
def _is_usable(schema: str) -> bool:
    from rotgauge.text.timed_schema import validator

    try:
        validator(schema)
    except (ValueError, TypeError):
        return False
    return '"nullable"' not in schema  # OpenAPI's way to allow null, which JSON Schema ignores


def _schemas(toolbox: Toolbox) -> dict[str, list[str | None]]:
    """By name, as JSON text. None for a tool whose input need not be a JSON object."""
    by_name: dict[str, list[str | None]] = {}
    for tool in toolbox.tools:
        schema = tool.schema if isinstance(tool.schema, dict) and not tool.deferred else {}
        takes_json = schema.get("type") == "object" or "properties" in schema
        by_name.setdefault(tool.name, []).append(json.dumps(schema) if takes_json else None)
    return by_name


def _may_mean(name: str, tool: Tool) -> bool:
    """A call may carry its namespace, and a provider's tool is called by a shorter name than its type."""
    return name.endswith((f".{tool.name}", f"__{tool.name}")) or (tool.schema is None and tool.name.startswith(name))


def _may_have_more_tools(turn: Turn) -> bool:
    tools = turn.context.toolbox.tools
    loads = any(tool.deferred or "toolsearch" in tool.name.lower().replace("_", "") for tool in tools)
    has_toolset = any(tool.schema is None and (tool.name == "mcp" or "toolset" in tool.name) for tool in tools)
    return loads or has_toolset or turn.partial or bool(found_in(turn.context.stretches, _adds_tools))


def _adds_tools(message: Message) -> bool:
    return any(block.kind is Kind.OTHER and block.name in _MORE_TOOLS for block in message.blocks)
