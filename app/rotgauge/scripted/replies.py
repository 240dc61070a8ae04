"""Renders a scripted reply as each API would send it, whole or streamed."""

import json
import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rotgauge.model.context import Api
from rotgauge.wire import error_body

Json = dict[str, Any]


def _unique() -> str:
    return uuid.uuid4().hex[:24]


@dataclass(frozen=True)
class ToolCall:
    """A tool call for the scripted model to make."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{_unique()}")


@dataclass(frozen=True)
class Say:
    """One reply of the scripted model: text, tool calls, or an error."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    """The reply was stopped by its token limit."""
    input_tokens: int | None = None
    status: int = 200
    """With any other status, `text` is the error's message."""
    id: str = field(default_factory=_unique)

    @property
    def output_tokens(self) -> int:
        return len(self.text) // 4 + 10 * len(self.calls) + 1


def render(api: Api, say: Say, stream: bool = False, model: str = "scripted") -> list[bytes]:
    """The response body: one chunk of JSON, or a chunk for each event of a stream."""
    if say.status != 200:
        if api is Api.GEMINI:
            return [error_body(api, say.status, say.text)]
        error = {"type": "invalid_request_error" if say.status < 500 else "api_error", "message": say.text}
        return [json.dumps({"type": "error", "error": error} if api is Api.MESSAGES else {"error": error}).encode()]
    whole, events = _FORMS[api]
    body = whole(say, model)
    if not stream:
        return [json.dumps(body).encode()]
    if api is Api.GEMINI:
        return [f"data: {json.dumps(event)}\r\n\r\n".encode() for event in events(body)]
    if api is Api.CHAT:
        return [*(f"data: {json.dumps(event)}\n\n".encode() for event in events(body)), b"data: [DONE]\n\n"]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events(body)]


def history_items(api: Api, say: Say) -> list[Json]:
    """The reply as a client adds it to its history."""
    if api is Api.CHAT:
        message: Json = {"role": "assistant", "content": say.text or None}
        if say.calls:
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
                for c in say.calls
            ]
        return [message]
    if api is Api.MESSAGES:
        texts = [{"type": "text", "text": say.text}] if say.text else []
        calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": dict(c.arguments)} for c in say.calls]
        return [{"role": "assistant", "content": texts + calls}]
    if api is Api.GEMINI:
        calls = [{"functionCall": {"name": c.name, "args": dict(c.arguments)}} for c in say.calls]
        return [{"role": "model", "parts": ([{"text": say.text}] if say.text or not calls else []) + calls}]
    items: list[Json] = []
    if say.text:
        part = {"type": "output_text", "text": say.text, "annotations": []}
        items.append({"type": "message", "id": f"msg_{say.id}", "role": "assistant", "content": [part]})
    items += [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": json.dumps(c.arguments)}
        for c in say.calls
    ]
    return items


def _pieces(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _chat(say: Say, model: str) -> Json:
    reason = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    choice = {"index": 0, "message": history_items(Api.CHAT, say)[0], "finish_reason": reason}
    body: Json = {"id": f"chatcmpl-{say.id}", "object": "chat.completion", "created": 0, "model": model}
    body["choices"] = [choice]
    if say.input_tokens is not None:
        body["usage"] = {
            "prompt_tokens": say.input_tokens,
            "completion_tokens": say.output_tokens,
            "total_tokens": say.input_tokens + say.output_tokens,
        }
    return body


def _chat_events(body: Json) -> Iterator[Json]:
    head = {"id": body["id"], "object": "chat.completion.chunk", "created": 0, "model": body["model"]}
    choice = body["choices"][0]
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in _pieces(choice["message"]["content"] or "")]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        function = call["function"]
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]})
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
            for piece in _pieces(function["arguments"])
        ]
    for delta in deltas:
        yield {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if "usage" in body:
        yield {**head, "choices": [], "usage": body["usage"]}


def _responses(say: Say, model: str) -> Json:
    items = history_items(Api.RESPONSES, say)
    body: Json = {
        "id": f"resp_{say.id}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "incomplete" if say.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
        "output": [{"id": f"fc_{say.id}{n}", **item, "status": "completed"} for n, item in enumerate(items)],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }
    if say.input_tokens is not None:
        body["usage"] = {
            "input_tokens": say.input_tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": say.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": say.input_tokens + say.output_tokens,
        }
    return body


def _responses_events(body: Json) -> Iterator[Json]:
    events: list[tuple[str, Json]] = [
        ("created", {"response": {**body, "status": "in_progress", "output": [], "usage": None}})
    ]
    for index, item in enumerate(body["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            part = item["content"][0]
            place["content_index"] = 0
            events.append(("output_item.added", {"output_index": index, "item": {**item, "content": []}}))
            events.append(("content_part.added", {**place, "part": {**part, "text": ""}}))
            events += [("output_text.delta", {**place, "delta": p, "logprobs": []}) for p in _pieces(part["text"])]
            events.append(("output_text.done", {**place, "text": part["text"], "logprobs": []}))
            events.append(("content_part.done", {**place, "part": part}))
        else:
            events.append(("output_item.added", {"output_index": index, "item": {**item, "arguments": ""}}))
            events += [("function_call_arguments.delta", {**place, "delta": p}) for p in _pieces(item["arguments"])]
            events.append(("function_call_arguments.done", {**place, "arguments": item["arguments"]}))
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append((body["status"], {"response": body}))
    for number, (name, fields) in enumerate(events):
        yield {"type": f"response.{name}", "sequence_number": number, **fields}


def _messages(say: Say, model: str) -> Json:
    usage = {"output_tokens": say.output_tokens}
    if say.input_tokens is not None:
        usage["input_tokens"] = say.input_tokens
    return {
        "id": f"msg_{say.id}",
        "type": "message",
        "model": model,
        **history_items(Api.MESSAGES, say)[0],
        "stop_reason": "max_tokens" if say.cut_off else "tool_use" if say.calls else "end_turn",
        "stop_sequence": None,
        "usage": usage,
    }


def _messages_events(body: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}
    for index, block in enumerate(body["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            empty = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in _pieces(json.dumps(block["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": body["usage"]["output_tokens"]}}
    yield {"type": "message_stop"}


def _gemini(say: Say, model: str) -> Json:
    candidate = {"content": history_items(Api.GEMINI, say)[0], "finishReason": "MAX_TOKENS" if say.cut_off else "STOP"}
    body: Json = {"candidates": [candidate], "modelVersion": model, "responseId": say.id}
    if say.input_tokens is not None:
        body["usageMetadata"] = {"promptTokenCount": say.input_tokens, "candidatesTokenCount": say.output_tokens}
    return body


def _gemini_events(body: Json) -> Iterator[Json]:
    (candidate,) = body["candidates"]
    parts: list[Json] = []
    for part in candidate["content"]["parts"]:
        parts += [{"text": piece} for piece in _pieces(part.get("text", ""))] or [part]
    for part in parts[:-1]:
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}}], "responseId": body["responseId"]}
    yield body | {"candidates": [candidate | {"content": {"role": "model", "parts": parts[-1:]}}]}


_FORMS = {
    Api.CHAT: (_chat, _chat_events),
    Api.RESPONSES: (_responses, _responses_events),
    Api.MESSAGES: (_messages, _messages_events),
    Api.GEMINI: (_gemini, _gemini_events),
}
