"""Imports plain JSON records: a request body, a list of messages, or a `{"request", "response"}` object."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from rotgauge.importers.documents import is_message
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.unrolling import unroll
from rotgauge.model.call import DEFAULT_AGENT, Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire import api_for, gemini, guess_api
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.values import Json, mapping

_AGENT_PREFIX = re.compile(r"/agents/([^/]+)(/.*)")
_REQUEST_KEYS = ("messages", "input", "contents", "previous_response_id", "conversation", "prompt")
_CONTENT_KEYS = ("content", "tool_calls", "function_call", "refusal", "audio", "reasoning", "reasoning_content")
_REPLY_KEYS = (
    *("choices", "output", "content", "error", "usage", "object", "type", "id"),
    *("candidates", "promptFeedback", "prompt_feedback"),
)
_RESPONSES_ITEMS = ("_call", "_output", "reasoning", "compaction", "item_reference", "mcp_approval_response")
_RESPONSES_PARTS = ("input_text", "input_image", "input_file", "output_text")


class _RecordError(Exception):
    """The record is JSON, but has none of the known forms."""


def read(documents: Iterator[Document], unrolled: bool, notify: Notify) -> Iterator[Exchange]:
    for document in documents:
        try:
            yield from _exchanges(document, unrolled, notify)
        except _RecordError as error:
            notify(Notice(document.source, str(error)))
        except RecursionError:
            notify(Notice(document.source, "the record is nested too deeply to read."))


def _exchanges(document: Document, unrolled: bool, notify: Notify) -> Iterator[Exchange]:
    value = document.value
    record = value if isinstance(value, dict) and "request" in value else {"request": value}
    url = _url(record.get("path"))
    prefixed = _AGENT_PREFIX.fullmatch(url.path)
    path = prefixed[2] if prefixed else url.path
    named_api = api_for(path) if path else None
    if path and named_api is None:
        notify(Notice(document.source, "its path is not that of a model turn.", broken=False))
        return
    body = _body(record["request"], named_api, quoted=record is value)
    api = named_api or guess_api(body)
    headers = _headers(record.get("headers"))
    agent = unquote(prefixed[1]) if prefixed else headers.get("x-rotgauge-agent", "").strip() or DEFAULT_AGENT
    details: Json = {
        "agent": agent,
        "path": path,
        "headers": headers,
        "query": url.query,
        "upstream_host": url.hostname,
        "source": document.source,
    }
    recorded = _answer(api, record.get("response"), record.get("status"))
    if unrolled and isinstance(body.get(DIALECTS[api].LIST), list):
        yield from unroll(api, body, recorded, **details)
    else:
        yield Exchange(Call(api=api, body=unicode.encode_json(body), **details), recorded)


def _body(request: Any, api: Api | None, quoted: bool) -> dict[str, Any]:
    if quoted and isinstance(request, str):
        try:
            request = json.loads(request)
        except ValueError:
            raise _RecordError('"request" is a string that does not hold JSON.') from None
    if isinstance(request, list):
        if _are_contents(request):
            return {"contents": request}
        if not _are_items(request):
            raise _RecordError('a list must hold messages, each an object with a "role" and its "content".')
        as_input = api is Api.RESPONSES or (api is None and any(map(_is_responses_item, request)))
        return {"input" if as_input else "messages": request}
    if is_message(request) and "role" in request:
        raise _RecordError("this is a single message. Put a conversation's messages in one list.")
    if not isinstance(request, dict) or not any(key in request for key in _REQUEST_KEYS):
        raise _RecordError('not a request: expected "messages", "input", "contents", "request" or a list of messages.')
    messages = request.get("messages", [])
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise _RecordError('"messages" must be a list of objects.')
    # With a path it was sent to that API, however malformed. Without one it may be any program's own format.
    if api is None and not all(map(_has_content, messages)):
        raise _RecordError('not a request of a known API: each of its "messages" needs a "role" and its "content".')
    items = request.get("input")
    if api is None and "messages" not in request and items and isinstance(items, list) and not _are_items(items):
        raise _RecordError('not a request of a known API: its "input" holds no messages or items of Responses.')
    if api is None and guess_api(request) is Api.GEMINI and not _are_contents(request["contents"]):
        raise _RecordError('not a request of a known API: each of its "contents" needs "parts", as Gemini has them.')
    return request


def _has_content(message: Json) -> bool:
    """Whether a message has a role, and keeps what it says, if anything, where an API does."""
    says = any(key in message for key in _CONTENT_KEYS) or message.keys() <= {"role", "name", "type"}
    return isinstance(message.get("role"), str) and says


def _are_contents(items: Any) -> bool:
    """Whether these are Gemini's messages. Other programs have `parts` too, but give each a `type`."""
    listed = [gemini.listed(mapping(item).get("parts")) for item in (items if isinstance(items, list) else [items])]
    return any(listed) and not any("type" in part for parts in listed for part in parts)


def _are_items(items: list[Any]) -> bool:
    """Whether these are messages, or items of Responses. Its types of item keep growing, so one known is enough."""
    if not all(is_message(item) and ("role" not in item or _has_content(item) or "type" in item) for item in items):
        return False
    return any(_has_content(item) or str(item.get("type")).endswith(_RESPONSES_ITEMS) for item in items)


def _is_responses_item(item: dict[str, Any]) -> bool:
    content = item.get("content")
    parts = content if isinstance(content, list) else []
    return "role" not in item or any(isinstance(p, dict) and p.get("type") in _RESPONSES_PARTS for p in parts)


def _url(path: Any) -> SplitResult:
    """A path, with or without its query, or a whole URL."""
    try:
        if path is None or isinstance(path, str):
            return urlsplit((path or "").strip())
    except ValueError:
        pass
    raise _RecordError('"path" must be a path or a URL, as "/v1/chat/completions".')


def _headers(headers: Any) -> dict[str, str]:
    if not headers:
        return {}
    if not isinstance(headers, dict):
        raise _RecordError('"headers" must be an object of names and values.')
    return {
        name.lower(): ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in headers.items()
        if value is not None
    }


def _answer(api: Api, response: Any, status: Any) -> RawResponse | None:
    if status is not None and not re.fullmatch(r"[1-5][0-9][0-9](\.0)?", str(status)):
        raise _RecordError('"status" must be an HTTP status, as 200.')
    code = 200 if status is None else int(float(status))
    if response is None:
        return RawResponse(status=code) if code >= 400 else None
    if isinstance(response, str):
        return RawResponse(status=code, body=unicode.encode(response))
    if isinstance(response, dict) and response and code < 300 and not any(key in response for key in _REPLY_KEYS):
        raise _RecordError('"response" is not the response body of a known API.')
    # Some upstreams wrap an error in a list, and Gemini's stream may be one.
    if isinstance(response, dict) or (isinstance(response, list) and (code >= 400 or api is Api.GEMINI)):
        return RawResponse(status=code, body=unicode.encode_json(response))
    raise _RecordError('"response" must be a response body, or the text of an event stream.')


def recognises(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and is_message(value[0])
    return isinstance(value, dict) and any(key in value for key in ("request", *_REQUEST_KEYS))


IMPORTER = Importer(recognises=recognises, read=read)
