"""Converts the messages of OpenTelemetry's GenAI conventions, each a role and its parts, to Chat Completions."""

from collections.abc import Iterator
from typing import Any

from rotgauge.importers import chat
from rotgauge.importers.values import blocks
from rotgauge.wire.values import Json, mappings, string


def messages(listed: Any) -> Iterator[Json]:
    for message in mappings(listed):
        if "parts" not in message:  # some frameworks put the API's own messages here
            yield message
            continue
        parts = mappings(message["parts"])
        for part in parts:
            if part.get("type") == "tool_call_response":
                yield chat.tool_result(part.get("id"), _result(part.get("response", part.get("result"))))
        calls = [
            chat.tool_call(part.get("id"), part.get("name"), part.get("arguments"))
            for part in parts
            if part.get("type") == "tool_call"
        ]
        said = content(parts)
        if said or calls:
            yield chat.message(string(message.get("role")), said, calls)


def content(parts: Any) -> list[Json]:
    """The parts that are no call or result. Reasoning is left out, since a provider may not read it again."""
    found = []
    for part in blocks(parts):
        kind, media = part.get("type"), string(part.get("modality")) or string(part.get("mime_type"))
        if kind == "text":
            found.append(chat.text_part(part.get("content", part.get("text"))))
        elif kind == "blob":
            found.append(chat.media_part(media, f"data:{string(part.get('mime_type'))};base64,{part.get('content')}"))
        elif kind in ("uri", "file"):
            found.append(chat.media_part(media, part.get("uri") or part.get("file_id")))
        elif kind not in ("tool_call", "tool_call_response", "reasoning"):
            found.append(part)
    return found


def tools(definitions: Any) -> list[Json]:
    """A function's definition is flat here. The instrumentation may also have kept the API's own form."""
    return [
        {"type": "function", "function": {name: value for name, value in tool.items() if name != "type"}}
        if tool.get("type") == "function" and "function" not in tool
        else tool
        for tool in mappings(definitions)
    ]


def _result(response: Any) -> Any:
    is_parts = isinstance(response, list) and response and all("type" in part for part in mappings(response) or [{}])
    return content(response) if is_parts else chat.as_text(response)
