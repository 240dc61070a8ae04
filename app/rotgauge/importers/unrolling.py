"""Splits a whole conversation into one request and response for each assistant reply, for `--unroll`."""

from collections.abc import Iterator
from typing import Any

from rotgauge.importers.history import History
from rotgauge.importers.importer import Exchange
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire import gemini
from rotgauge.wire.apis import DIALECTS

# What the model writes on Responses, besides its messages and the items whose type ends in `_call`.
_OUTPUT_ITEMS = ("reasoning", "mcp_list_tools", "mcp_approval_request")


def unroll(api: Api, body: dict[str, Any], recorded: RawResponse | None, **details: Any) -> Iterator[Exchange]:
    """A turn for each reply, and one for the whole body if it awaits a reply or has a `recorded` one."""
    key = DIALECTS[api].LIST
    items, fields = body[key], {name: value for name, value in body.items() if name != key}
    history, added, end = History(api), 0, None
    for start, end in _replies(api, items):
        history.extend(items[added:start])
        added = start
        response = RawResponse(status=200, body=unicode.encode_json(_response(api, items[start:end])))
        yield history.exchange(fields, response, **details)
    if recorded or end != len(items):
        history.extend(items[added:])
        yield history.exchange(fields, recorded, **details)


def _replies(api: Api, items: list[Any]) -> Iterator[tuple[int, int]]:
    """Yields each reply's start and end index. On Responses and Gemini a reply may be a run of items."""
    index = 0
    while index < len(items):
        start, index = index, index + 1
        if is_output(items[start]):
            while api in (Api.RESPONSES, Api.GEMINI) and index < len(items) and is_output(items[index]):
                index += 1
            yield start, index


def is_output(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    kind = str(item.get("type"))
    return item.get("role") in ("assistant", "model") or kind.endswith("_call") or kind in _OUTPUT_ITEMS


def _response(api: Api, items: list[dict[str, Any]]) -> dict[str, Any]:
    """Builds a response body for a reply. It has no usage or id, since the record has none."""
    if api is Api.RESPONSES:
        return {"object": "response", "status": "completed", "output": [_output_item(item) for item in items]}
    if api is Api.GEMINI:
        return gemini_response([part for item in items for part in gemini.listed(item.get("parts"))])
    (message,) = items
    if api is Api.CHAT:
        stop = "tool_calls" if message.get("tool_calls") or message.get("function_call") else "stop"
        return {"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": stop}]}
    content = _parts(message, "text")
    calls = any(isinstance(block, dict) and block.get("type") == "tool_use" for block in content)
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "tool_use" if calls else "end_turn",
    }


def gemini_response(parts: list[dict[str, Any]]) -> dict[str, Any]:
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def _output_item(item: dict[str, Any]) -> dict[str, Any]:
    return item | {"type": "message", "content": _parts(item, "output_text")} if "role" in item else item


def _parts(message: dict[str, Any], text_type: str) -> list[Any]:
    content = message.get("content")
    if isinstance(content, str):
        return [{"type": text_type, "text": content}]
    return content if isinstance(content, list) else []
