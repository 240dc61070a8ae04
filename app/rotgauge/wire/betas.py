"""Works out the `anthropic-beta` header that a Messages request needs, for a recording that lacks its headers."""

from collections.abc import Iterator

from rotgauge.wire.values import Json, load, mapping, mappings, string

# By a request's field, a message's field, or the type of an edit, tool or block.
_BY_FIELD = {
    "context_management": "context-management-2025-06-27",
    "compaction": "compact-2026-09-04",
    "thread": "message-threads-2026-08-12",
    "resumption": "resumption-2026-10-08",
    "fallbacks": "server-side-fallback-2026-07-01",
    "speed": "fast-mode-2026-02-01",
    "output_format": "structured-outputs-2025-11-13",
    "task_budget": "task-budgets-2026-03-13",
    "block_binding": "thinking-binding-controls-2026-08-01",
}
_BY_MESSAGE_FIELD = {
    "clear_at": "mid-conversation-system-clear-at-2026-08-21",
    "output_config": "mid-conversation-output-config-2026-07-01",
}
_BY_TYPE = {
    "compact_20260112": "compact-2026-01-12",
    "computer_20241022": "computer-use-2024-10-22",
    "computer_20250124": "computer-use-2025-01-24",
    "computer_20251124": "computer-use-2025-11-24",
    "tool_addition": "mid-conversation-tool-changes-2026-07-01",
    "tool_removal": "mid-conversation-tool-changes-2026-07-01",
    "tool_definition": "inline-tools-2026-09-15",
}


def betas_for(body: bytes) -> str:
    """The header's value, or nothing if the request uses no beta feature that is known here."""
    return ",".join(sorted(set(filter(None, _needed(mapping(load(body)))))))


def _needed(request: Json) -> Iterator[str | None]:
    for holder in (request, mapping(request.get("thinking")), mapping(request.get("output_config"))):
        yield from (_BY_FIELD.get(field) for field, value in holder.items() if value)
    typed = [*mappings(mapping(request.get("context_management")).get("edits")), *mappings(request.get("tools"))]
    for message in mappings(request.get("messages")):
        yield from map(_BY_MESSAGE_FIELD.get, message)
        for block in mappings(message.get("content")):
            typed += [block, mapping(block.get("tool"))]
    yield from (_BY_TYPE.get(string(part.get("type"))) for part in typed)
