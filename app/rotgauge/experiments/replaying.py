"""Makes a request safe to send many times: it is not stored, not streamed, and runs no tool."""

import json
from typing import Any

from rotgauge.experiments.samples import ExperimentError
from rotgauge.model.context import Api

_DROPPED = {
    # OpenAI refuses `metadata` on a completion that it does not store.
    Api.CHAT: ("stream", "stream_options", "n", "metadata", "web_search_options"),
    Api.RESPONSES: ("stream", "stream_options", "background"),
    Api.MESSAGES: ("stream", "mcp_servers", "container"),
}
# The model can only ask for these, or look up their definitions. Any other type may be one that the provider runs.
_CLIENT_TOOLS = (
    "function",
    "custom",
    "namespace",
    "local_shell",
    "apply_patch",
    "computer",
    "tool_search",
    "bash_",
    "text_editor_",
    "memory_",
)


def replayable(api: Api, body: bytes) -> bytes:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ExperimentError("The request is not a JSON object.")
    if api is Api.RESPONSES and fields.get("conversation"):
        raise ExperimentError("The request names a stored conversation, and each replay would be added to it.")
    for name in _DROPPED[api]:
        fields.pop(name, None)
    if api is not Api.MESSAGES:
        fields["store"] = False
    _drop_hosted_tools(fields)
    if api is Api.RESPONSES and isinstance(fields.get("prompt"), dict) and not fields.get("tools"):
        fields["tool_choice"] = "none"  # a stored prompt brings tools that cannot be seen from here
    return json.dumps(fields, separators=(",", ":")).encode()


def without_store(body: bytes) -> bytes:
    """For a Chat Completions server that does not know the field, and so stores nothing."""
    return json.dumps({k: v for k, v in json.loads(body).items() if k != "store"}, separators=(",", ":")).encode()


def _drop_hosted_tools(fields: dict[str, Any]) -> None:
    items = fields.get("input")
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and item.get("type") == "additional_tools" and isinstance(item.get("tools"), list):
            item["tools"] = [tool for tool in item["tools"] if not _is_hosted(tool)]
    tools = fields.get("tools")
    hosted = [tool for tool in tools if _is_hosted(tool)] if isinstance(tools, list) else []
    if not hosted:
        return
    fields["tools"] = [tool for tool in fields["tools"] if tool not in hosted]
    if not fields["tools"]:
        for name in ("tools", "tool_choice", "parallel_tool_calls"):
            fields.pop(name, None)
    elif isinstance(choice := fields.get("tool_choice"), dict) and any(_may_name(choice, tool) for tool in hosted):
        del fields["tool_choice"]


def _may_name(choice: dict[str, Any], tool: dict[str, Any]) -> bool:
    return choice.get("type") in ("allowed_tools", tool["type"]) or choice.get("name", "") == tool.get("name")


def _is_hosted(tool: object) -> bool:
    if not isinstance(tool, dict) or not isinstance(kind := tool.get("type"), str):
        return False
    if kind == "shell":
        place = tool.get("environment")
        return isinstance(place, dict) and place.get("type") != "local"
    return not kind.startswith(_CLIENT_TOOLS)
