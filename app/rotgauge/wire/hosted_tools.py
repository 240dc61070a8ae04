"""Removes from a request every tool that the provider would run, so that sending it again repeats no real action.

Tools are declared in `tools`, and also in the history: by `additional_tools`, `tool_search_output` and
`configuration_update` on Responses, and by `tool_addition` and a compaction's `tool_changes` on Messages.
"""

from typing import Any

from rotgauge.wire.draft import UnsafeEdit
from rotgauge.wire.tools import RunBy, run_by, type_of
from rotgauge.wire.values import Json, mapping, mappings, string

# Options that turn a provider's tool on without an entry in `tools`. The last two are xAI's and Alibaba's.
_SWITCHES = ("mcp_servers", "container", "multi_agent", "web_search_options", "search_parameters", "enable_search")
_TOOL_LISTS = ("additional_tools", "tool_search_output")
_CHANGES = ("tool_addition", "tool_removal")
_TOOL_OPTIONS = ("tools", "tool_choice", "parallel_tool_calls")


def remove_hosted_tools(request: Json) -> bool:
    """Edits a decoded request in place, and says whether it had any. Raises `UnsafeEdit` if one might still run."""
    switches = [request.pop(name, None) for name in _SWITCHES]
    if "plugins" in request:  # OpenRouter's
        request["plugins"] = [plugin for plugin in mappings(request["plugins"]) if plugin.get("id") != "web"]
    _refuse_open_approvals(mappings(request.get("input")))
    remover = _Remover()
    had_tools = bool(request.get("tools"))
    remover.filter(request, "tools")
    for item in mappings(request.get("input")):
        if item.get("type") in _TOOL_LISTS:
            remover.filter(item, "tools")
    for name, edit in (("input", remover.edit_item), ("messages", remover.edit_message)):
        if isinstance(request.get(name), list):
            request[name] = [item for item in request[name] if not isinstance(item, dict) or edit(item)]
    if had_tools and not request["tools"]:
        for name in _TOOL_OPTIONS:
            request.pop(name, None)
    elif remover.removed and remover.may_be_named_by(mapping(request.get("tool_choice"))):
        del request["tool_choice"]
    if remover.removed:
        for tool in mappings(request.get("tools")):
            tool.pop("allowed_callers", None)  # they name the code runner that is gone
    _shut_out_stored_tools(request)
    return bool(remover.removed) or any(switch is not None for switch in switches)


class _Remover:
    """Filters definitions, and then the references to those that it removed."""

    def __init__(self) -> None:
        self.removed: set[str] = set()
        """Their types and names."""

    def filter(self, holder: Json, field: str) -> None:
        if isinstance(holder.get(field), list):
            holder[field] = [tool for tool in holder[field] if self._keeps(tool)]

    def edit_item(self, item: Json) -> bool:
        """Edits a Responses item, and says whether anything is left of it."""
        update = item.get("tools")
        if item.get("type") != "configuration_update" or not isinstance(update, dict):
            return True
        kept = {key: [c for c in mappings(changes) if self._keeps_change(c)] for key, changes in update.items()}
        item["tools"] = {key: changes for key, changes in kept.items() if changes or key == "replace"}
        if not item["tools"]:
            del item["tools"]
        return bool(item.keys() - {"type", "id"})

    def edit_message(self, message: Json) -> bool:
        """Edits a Messages message, and says whether anything is left of it."""
        blocks = message.get("content")
        if not blocks or not isinstance(blocks, list):
            return True
        message["content"] = [block for block in blocks if self._keeps_block(mapping(block))]
        return bool(message["content"] or message.get("output_config"))

    def may_be_named_by(self, choice: Json) -> bool:
        kind = string(choice.get("type"))
        return kind == "allowed_tools" or bool(self.removed & {kind, string(choice.get("name"))})

    def _keeps_block(self, block: Json) -> bool:
        if block.get("tool_changes"):
            block["tool_changes"] = list(filter(self._keeps_block, mappings(block["tool_changes"])))
        return block.get("type") not in _CHANGES or self._keeps_change(mapping(block.get("tool")))

    def _keeps_change(self, change: Json) -> bool:
        """A change holds a definition, or refers to one."""
        if "definition" in change:
            return self._keeps(change["definition"])
        reference = mapping(change.get("reference")) or change
        kind = string(reference.get("type"))
        return not (kind.startswith("mcp") or self.removed & {kind, string(reference.get("name"))})

    def _keeps(self, tool: Any) -> bool:
        if not isinstance(tool, dict):
            return True
        kind, runner = type_of(tool), run_by(tool)
        if runner is RunBy.UNKNOWN:
            raise UnsafeEdit(f"it has a tool of the unknown type {kind[:80]!r}, which the provider might run")
        if kind == "namespace":
            self.filter(tool, "tools")
        # A search among the request's own definitions changes nothing, and deferred tools need it.
        if runner is RunBy.CLIENT or kind.startswith("tool_search"):
            return True
        self.removed |= {string(tool.get("type")), string(tool.get("name"))} - {""}
        return False


def _refuse_open_approvals(items: list[Json]) -> None:
    done = {string(item.get("approval_request_id")) for item in items if item.get("type") == "mcp_call"}
    for item in items:
        is_approval = item.get("type") == "mcp_approval_response" and item.get("approve")
        if is_approval and string(item.get("approval_request_id")) not in done:
            raise UnsafeEdit("it approves a call that the provider would then run")


def _shut_out_stored_tools(request: Json) -> None:
    """A stored prompt or history can declare tools that are not seen here, so only the request's own are allowed."""
    if mapping(request.get("thread")).get("previous_message_id"):
        raise UnsafeEdit("it continues a stored thread, which may have added tools that the provider runs")
    own = mappings(request.get("tools"))
    if not (request.get("previous_response_id") or (isinstance(request.get("prompt"), dict) and not own)):
        return
    choice = request.get("tool_choice") or "auto"
    names = [{key: tool[key] for key in ("type", "name") if key in tool} for tool in own]
    if not own:
        request["tool_choice"] = "none"
    elif choice != "none" and mapping(choice).get("type") not in ("function", "custom"):
        mode = "required" if choice == "required" else "auto"
        request["tool_choice"] = {"type": "allowed_tools", "mode": mode, "tools": names}
