"""Makes a request and a response of a span's attributes, and tells whether the tracer cut them.

OpenInference often keeps the API's own bodies, in `input.value` and `output.value`, and those are read as they are.
Otherwise both are rebuilt for Chat Completions.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from typing import Any

from msgspec.structs import replace
from pydantic_core import from_json

from rotgauge.importers import chat, records
from rotgauge.importers.importer import Document, Exchange
from rotgauge.importers.traces import gen_ai, indexed
from rotgauge.importers.traces.otlp import Span
from rotgauge.importers.values import number
from rotgauge.model.call import DEFAULT_AGENT, Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire import read_reply
from rotgauge.wire.values import Json, load, mapping, mappings, string

_OPERATIONS = ("chat", "generate_content", "text_completion")
_INPUTS = ("gen_ai.input.messages", "llm.input_messages.", "gen_ai.prompt.", "input.value")
_JSON = (
    *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions", "gen_ai.tool.definitions"),
    *("input.value", "output.value", "llm.invocation_parameters"),
)
_PREVIOUS = "gen_ai.request.previous_response.id"
_HIDDEN = "__REDACTED__"
_STATUS = re.compile(r"(?:\w+: )?(?:Error code: )?([45]\d\d)\b")
_FINISHES = {"tool_call": "tool_calls", "tool_use": "tool_calls", "end_turn": "stop", "stop_sequence": "stop"}
_NOT_CAPTURED = (
    "the span holds no messages, so there is nothing to check. Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="
    "SPAN_ONLY where the agent runs. For OpenInference, unset OPENINFERENCE_HIDE_INPUTS and its like. For OpenLLMetry, "
    "unset TRACELOOP_TRACE_CONTENT, and if requests hold images, give its instrumentor upload_base64_image=None."
)
_CUT = (
    "the tracer cut or hid some of their history. Raise its limits, such as OTEL_ATTRIBUTE_COUNT_LIMIT, "
    "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OPENINFERENCE_BASE64_IMAGE_MAX_LENGTH."
)
_HELD = "they go on from a history that the provider holds, and that the trace does not."
_ALL_CUT = "the tracer cut the span's first message short. Raise its limit, such as OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."


class NoContentError(Exception):
    """The span has no whole message of its request."""


def is_model_call(span: Span) -> bool:
    given = span.attributes
    if "openinference.span.kind" in given:
        return string(given["openinference.span.kind"]).upper() == "LLM"
    if operation := given.get("gen_ai.operation.name") or given.get("llm.request.type"):
        return operation in _OPERATIONS
    return any(
        name.startswith(("gen_ai.input.messages", "gen_ai.prompt.0.role", "llm.input_messages.")) for name in given
    )


def has_content(span: Span) -> bool:
    return any(name.startswith(_INPUTS) and value != _HIDDEN for name, value in span.attributes.items())


class _Attributes:
    """A span's attributes, with JSON parsed, and without what the tracer cut short or hid."""

    def __init__(self, span: Span) -> None:
        given = span.attributes
        texts = {name: string(given.get(name)) for name in _JSON if string(given.get(name)).startswith(("[{", "{"))}
        parsed = {name: load(unicode.encode(_with_distinct_images(value))) for name, value in texts.items()}
        is_json = {name: given.get(name.replace(".value", ".mime_type")) != "text/plain" for name in texts}
        cut = [name for name, value in parsed.items() if value is None and is_json[name]]
        # A tracer cuts every value at one length, and says nothing. JSON that ends early gives the length away.
        limit = min((len(texts[name]) for name in cut), default=None)
        self.lost = {name for name, value in given.items() if value == _HIDDEN or len(string(value)) == limit} | {*cut}
        self.values = {name: value for name, value in (given | parsed).items() if name not in self.lost}
        if "gen_ai.input.messages" in cut:
            self.values["gen_ai.input.messages"] = _whole_members(texts["gen_ai.input.messages"])

    def first(self, *names: str) -> Any:
        return next((self.values[name] for name in names if self.values.get(name)), None)

    def lacks(self, *prefixes: str) -> bool:
        return any(name.startswith(prefixes) for name in self.lost)


def _with_distinct_images(encoded: str) -> str:
    """OpenInference hides every large image behind one word, which would make them all the same image."""
    numbers = count()
    return re.sub(_HIDDEN, lambda _: f"{_HIDDEN}{next(numbers)}", encoded)


def _whole_members(cut: str) -> list[Json]:
    try:
        return mappings(from_json(unicode.encode(cut), allow_partial=True))[:-1]
    except ValueError:
        return []


class Turns:
    """Makes the turns of one file's spans, which must come in order of time."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._continued = {string(span.attributes.get(_PREVIOUS)) for span in spans} - {""}
        self._by_response: dict[str, list[Json]] = {}
        """What the provider holds after each response, for a request that goes on from one."""

    def exchange(self, span: Span) -> Exchange:
        attributes = _Attributes(span)
        found = _recorded(span, attributes) or self._rebuilt(span, attributes)
        answer = _failure(span) or found.answer
        session = string(attributes.first("gen_ai.conversation.id", "session.id"))
        call = replace(
            found.call,
            at=span.start,
            agent=DEFAULT_AGENT if span.service.startswith("unknown_service") else span.service or DEFAULT_AGENT,
            headers={"traceparent": "00-{}-{}-01".format(*span.id)} | ({"x-session-id": session} if session else {}),
            upstream_host=string(attributes.first("server.address")) or None,
        )
        return Exchange(call, answer and replace(answer, seconds=span.seconds), found.why_partial)

    def _rebuilt(self, span: Span, attributes: _Attributes) -> Exchange:
        given = attributes.values
        messages = list(_messages(given, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt"))
        instructions = gen_ai.content(given.get("gen_ai.system_instructions"))
        if not messages and not (instructions and has_content(span)):
            raise NoContentError(_ALL_CUT if attributes.lost and has_content(span) else _NOT_CAPTURED)
        previous = string(given.get(_PREVIOUS))
        messages = _with_item_ids(self._by_response.get(previous, []) + messages)
        # Some instrumentations do not say that a request goes on from a stored response.
        goes_on = next((one for one in messages if one.get("role") != "system"), {}).get("role") == "tool"
        partial = _HELD if goes_on or (previous and previous not in self._by_response) else None
        if span.dropped or attributes.lacks(*_INPUTS, "gen_ai.system_instructions"):
            partial = _CUT
        reply = _reply(span, attributes)
        if reply and not partial and (response_id := string(given.get("gen_ai.response.id"))) in self._continued:
            self._by_response[response_id] = [*messages, reply]
        prompt = [chat.message("system", instructions)] if instructions else []
        fields = {
            "model": _model(attributes),
            "max_tokens": given.get("gen_ai.request.max_tokens"),
            "tools": [] if span.dropped or attributes.lacks("llm.tools.") else _tools(given),
            "messages": prompt + (_paired(messages) if partial else messages),
        }
        body = mapping(given.get("llm.invocation_parameters")) | {
            name: value for name, value in fields.items() if value
        }
        call = Call(api=Api.CHAT, body=unicode.encode_json({"messages": []} | body), source=span.source)
        return Exchange(call, _response(reply, attributes), partial)


def _recorded(span: Span, attributes: _Attributes) -> Exchange | None:
    """The API's own request, with its own response or one that says the same."""
    request, response = (mapping(attributes.values.get(name)) for name in ("input.value", "output.value"))
    record = Document({"request": request}, span.source)
    found = next(records.read(iter([record]), False, lambda _: None), None) if "model" in request else None
    if found is None:
        return None
    call, partial = found.call, _CUT if _HIDDEN.encode() in found.call.body else None
    body = unicode.encode_json(response)
    if read_reply(call.api, 200, body).messages:
        return Exchange(call, RawResponse(status=200, body=body), partial)
    # Only for Chat Completions is a reply rebuilt, so for another API the request is rebuilt with it.
    reply = _reply(span, attributes)
    return None if reply and call.api is not Api.CHAT else Exchange(call, _response(reply, attributes), partial)


def _messages(given: Json, listed: str, *flattened: str) -> Iterator[Json]:
    if given.get(listed):
        return gen_ai.messages(given[listed])
    return indexed.messages(next(filter(None, (indexed.members(given, prefix) for prefix in flattened)), []))


def _with_item_ids(messages: list[Json]) -> list[Json]:
    """Pairs results with calls by their order where the ids cannot, since OpenLLMetry records two different ones.

    On Responses it gives a call the id of its item, `fc_…`, and the result the `call_id`.
    """
    renamed: list[Json] = []
    waiting: list[str] = []
    for role, run in groupby(messages, lambda message: message.get("role")):
        listed = list(run)
        if role == "tool":
            ids = [message.get("tool_call_id") for message in listed]
            free = (item for item in waiting if item.startswith("fc_") and item not in ids)
            for at, own in enumerate(ids):
                if own not in waiting:
                    listed[at] = listed[at] | {"tool_call_id": next(free, own)}
        waiting = [string(call.get("id")) for message in listed for call in mappings(message.get("tool_calls"))]
        renamed += listed
    return renamed


def _paired(messages: list[Json]) -> list[Json]:
    """A cut history without the calls and results whose other half was cut."""
    calls = {string(call.get("id")) for message in messages for call in mappings(message.get("tool_calls"))}
    whole = calls & {string(message.get("tool_call_id")) for message in messages}
    return [
        one | {"tool_calls": [call for call in mappings(one["tool_calls"]) if string(call.get("id")) in whole]}
        if "tool_calls" in one
        else one
        for one in messages
        if one.get("role") != "tool" or string(one.get("tool_call_id")) in whole
    ]


def _model(attributes: _Attributes) -> str:
    asked = mapping(attributes.values.get("llm.invocation_parameters")).get("model")
    return string(attributes.first("gen_ai.request.model") or asked or attributes.first("llm.model_name"))


def _tools(given: Json) -> list[Json]:
    schemas = (string(tool.get("tool.json_schema")) for tool in indexed.members(given, "llm.tools"))
    return gen_ai.tools(given.get("gen_ai.tool.definitions") or [load(unicode.encode(one)) for one in schemas])


def _reply(span: Span, attributes: _Attributes) -> Json | None:
    """None if the tracer may have cut it, since half a reply would seem to break rules that it kept."""
    given, flattened = attributes.values, ("llm.output_messages", "gen_ai.completion")
    for choice in mappings(mapping(given.get("output.value")).get("choices"))[:1]:
        return mapping(choice.get("message")) or None
    if attributes.lacks(*flattened) or (span.dropped and "gen_ai.output.messages" not in given):
        return None
    replies = list(_messages(given, "gen_ai.output.messages", *flattened))
    # Several messages are either choices, or the items of one reply on Responses.
    if number(given.get("gen_ai.request.choice.count") or mapping(given.get("llm.invocation_parameters")).get("n")) > 1:
        replies = replies[:1]
    said = [part for reply in replies for part in gen_ai.content(reply.get("content"))]
    calls = [call for reply in replies for call in mappings(reply.get("tool_calls"))]
    return chat.message("assistant", said, calls) if replies else None


def _response(reply: Json | None, attributes: _Attributes) -> RawResponse | None:
    first = attributes.first
    counts = chat.usage(
        first("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        first("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
        first("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read"),
        first(
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "llm.token_count.prompt_details.cache_write",
        ),
    )
    finish = first("gen_ai.response.finish_reasons", "llm.finish_reason", "gen_ai.completion.0.finish_reason")
    choice = next(iter(mappings(first("gen_ai.output.messages"))), {})
    reason = string(choice.get("finish_reason") or (finish[-1] if isinstance(finish, list) else finish)).lower()
    return chat.response(reply, counts, _FINISHES.get(reason, reason)) if reply or counts["prompt_tokens"] else None


def _failure(span: Span) -> RawResponse | None:
    given = span.attributes
    if span.error is None and "error.type" not in given:
        return None
    reason = span.error or string(given.get("exception.message")) or string(given.get("error.type"))
    stated = (given.get("http.response.status_code"), given.get("error.type"), reason)
    status = next(filter(None, (_STATUS.match(str(one)) for one in stated)), None)
    return chat.failure(int(status[1]) if status else 502, reason)
