"""Writes messages and responses as Chat Completions has them, for the formats that keep no API's own JSON."""

from collections.abc import Iterable
from typing import Any

from rotgauge.model.call import RawResponse
from rotgauge.text import unicode
from rotgauge.wire.values import Json, string


def text_part(words: Any) -> Json:
    return {"type": "text", "text": string(words)}


def media_part(kind: str, url: Any) -> Json:
    """An image or a file. `kind` is a media type, or its first half."""
    if kind.startswith("image"):
        return {"type": "image_url", "image_url": {"url": string(url)}}
    return {"type": "file", "file": {"file_url": string(url)}}


def tool_call(call_id: Any, name: Any, arguments: Any) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}


def tool_result(call_id: Any, content: Any, failed: bool = False) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": content} | ({"is_error": True} if failed else {})


def message(role: str, content: Any, calls: Iterable[Json] = ()) -> Json:
    listed = list(calls)
    return {"role": role, "content": content or ""} | ({"tool_calls": listed} if listed else {})


def as_text(value: Any) -> str:
    """Arguments and results travel as strings, although a log may keep them parsed."""
    return value if isinstance(value, str) else "" if value is None else unicode.encode_json(value).decode()


def usage(prompt: Any, completion: Any, cached: Any = None, written: Any = None) -> Json:
    """`prompt` includes the tokens that were read from the cache and written to it."""
    details = {"cached_tokens": cached, "cache_write_tokens": written}
    return {"prompt_tokens": prompt, "completion_tokens": completion, "prompt_tokens_details": details}


def response(reply: Json | None, counts: Json | None, finish: str = "stop") -> RawResponse:
    """With no `reply`, the response gives only the usage."""
    choices = [{"index": 0, "message": reply, "finish_reason": finish}] if reply else []
    body = {"object": "chat.completion", "choices": choices, "usage": counts}
    return RawResponse(status=200, body=unicode.encode_json(body))


def failure(status: int, reason: str, code: str | None = None) -> RawResponse:
    return RawResponse(status=status, body=unicode.encode_json({"error": {"message": reason, "code": code}}))
