"""Parses the requests, replies and streams of Google's `generateContent` API.

Its JSON is protobuf's: a field may be spelt in camel case or snake case, and a list of one may be the bare object.

A call is paired with its result by name and order, and the ids on the wire are ignored. They are optional, and clients
add their own to the history, often to the result alone.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from rotgauge.model import hashing
from rotgauge.model.context import Block, Kind, Message, Role, Tool
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.text import unicode
from rotgauge.wire import content, images, options, sse
from rotgauge.wire.values import Json, canonical, count, load, mapping, mappings, optional, string

LIST = "contents"
PREAMBLE = "systemInstruction"
OPTIONS = ("generationConfig", "generation_config", "toolConfig", "tool_config", "cachedContent", "cached_content")

_TURN = re.compile(r"/([^/]+)/([^/]+)(?::|%3[Aa])(generateContent|streamGenerateContent)/?$")
_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "LANGUAGE")
_STOPS = {"STOP": Stop.END, "MAX_TOKENS": Stop.LENGTH, "CONTINUATION": Stop.LENGTH}
_STOPS |= dict.fromkeys(_REFUSALS, Stop.REFUSAL)
# These come with status 200 and no usable answer.
_FAULTS = ("MALFORMED_", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE")
_SIGNATURES = ("thoughtSignature", "thought_signature")
_ANNOTATIONS = {"thought", *_SIGNATURES, "partMetadata", "part_metadata"}
_SCHEMA_TYPES = ("STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL")
_CAPITAL = re.compile("[A-Z]")
_BETWEEN_CHUNKS = re.compile(r"[\s,]*")
_scan = json.JSONDecoder(strict=False).raw_decode


def route(path: str) -> tuple[str, bool] | None:
    """The model that a turn's path names, and whether the reply is streamed. None for any other path."""
    found = _TURN.search(path.partition("?")[0]) if "enerateContent" in path else None
    return (unquote(found[2]), found[3] != "generateContent") if found else None


@cache
def snake(name: str) -> str:
    return _CAPITAL.sub(lambda letter: f"_{letter[0].lower()}", name)


def field(holder: Any, name: str) -> Any:
    """The value of a field, given in camel case, in either spelling."""
    fields = mapping(holder)
    value = fields.get(name)
    return fields.get(snake(name)) if value is None else value


def listed(value: Any) -> list[Json]:
    return [value] if isinstance(value, dict) else mappings(value)


def read_message(item: Json, digest: int) -> Message:
    return content.message(content.role_of(item), _blocks(item.get("parts")), digest)


def preamble_in(fields: Json) -> Any:
    return fields.get(PREAMBLE) or fields.get(snake(PREAMBLE))


def read_preamble(item: Json, digest: int) -> Message:
    """SDKs give the system instruction the role `user`."""
    return content.message(Role.SYSTEM, _blocks(item.get("parts", item.get("content"))), digest)


def call_id(name: str | None, number: int) -> str:
    """The id of the `number`th call of one tool in a reply, and of its result."""
    return f"{name or ''}#{number}"


def result_text(response: Any) -> tuple[str, str]:
    """The key and text of a function's response. `{"output": "ok"}` is its one string, and any other its JSON."""
    fields = mapping(response)
    if len(fields) == 1:
        ((key, value),) = fields.items()
        if isinstance(value, str):
            return key, value
    return "error" if fields.get("error") else "output", string(response) or (canonical(response) if response else "")


def media(part: Json) -> Block | None:
    """The image or file of a part, if it is one."""
    holder = mapping(field(part, "inlineData") or field(part, "fileData"))
    if not holder:
        return None
    # Python's SDK sends the URL-safe alphabet, and Google answers in the standard one.
    data = string(holder.get("data")).replace("-", "+").replace("_", "/")
    link, kind = string(field(holder, "fileUri")), string(field(holder, "mimeType")).lower()
    if kind.startswith("image/"):
        detail = resolution(mapping(field(part, "mediaResolution")).get("level"))
        return Block(Kind.IMAGE, image=images.from_base64(data, detail) if data else images.from_url(link, detail))
    file_id = 0 if kind.startswith(("audio/", "video/")) else hashing.digest(data or link)
    return Block(Kind.FILE, name=optional(field(holder, "displayName")), file_id=file_id)


def resolution(level: Any) -> str | None:
    """`MEDIA_RESOLUTION_LOW` as an image's `detail`."""
    name = string(level).lower().removeprefix("media_resolution_")
    return name if name in ("low", "medium", "high", "ultra_high") else None


def _blocks(parts: Any) -> Iterator[Block]:
    if isinstance(parts, str):
        parts = {"text": parts}
    calls, results = Counter[str | None](), Counter[str | None]()
    for part in listed(parts):
        if (call := field(part, "functionCall")) is not None:
            calls[name := optional(field(call, "name"))] += 1
            yield content.call(name, field(call, "args"), call_id(name, calls[name]))
        elif (result := field(part, "functionResponse")) is not None:
            results[name := optional(field(result, "name"))] += 1
            yield from _result(result, name, call_id(name, results[name]))
        else:
            yield from _other(part)


def _result(result: Any, name: str | None, own_id: str) -> Iterator[Block]:
    key, text = result_text(field(result, "response"))
    yield Block(Kind.TOOL_RESULT, text, name, own_id, failed=key == "error" and bool(text))
    yield from (replace(block, call_id=own_id) for block in map(media, listed(field(result, "parts"))) if block)


def _other(part: Json) -> Iterator[Block]:
    if block := media(part):
        yield block
    elif text := string(part.get("text")):
        yield Block(Kind.REASONING if part.get("thought") is True else Kind.TEXT, text)
    elif (code := field(part, "executableCode")) is not None:
        yield content.call("code_execution", {"code": field(code, "code")}, call_id("code_execution", 0), hosted=True)
    elif (run := field(part, "codeExecutionResult")) is not None:
        failed = field(run, "outcome") not in (None, "OUTCOME_OK")
        yield from content.result(field(run, "output"), call_id("code_execution", 0), failed=failed, hosted=True)
    elif (used := field(part, "toolCall")) is not None:
        name = string(field(used, "toolType")).lower()
        yield content.call(name, field(used, "args"), call_id(name, 0), hosted=True)
    elif (given := field(part, "toolResponse")) is not None:
        name = string(field(given, "toolType")).lower()
        yield from content.result(content.readable(field(given, "response")), call_id(name, 0), hosted=True)
    elif kind := next((key for key, value in part.items() if value and key not in _ANNOTATIONS), None):
        yield content.unknown(kind, part[kind])


def read_tools(value: Any) -> Iterator[Tool]:
    """Each key of a tool but `functionDeclarations` is one that Google defines. Its settings may hold credentials."""
    for tool in listed(value):
        for kind, settings in tool.items():
            if kind in ("functionDeclarations", "function_declarations"):
                for spec in listed(settings):
                    schema = field(spec, "parametersJsonSchema") or _json_schema(spec.get("parameters"))
                    # A function with no parameters is still the client's own.
                    yield Tool(string(spec.get("name")), string(spec.get("description")), schema or {})
            elif settings is not None:
                yield Tool(kind, hosted=True)


def _json_schema(schema: Any) -> Any:
    """Google's own schemas write a type in capitals."""
    if isinstance(schema, list):
        return [_json_schema(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and value in _SCHEMA_TYPES else _json_schema(value)
        for key, value in schema.items()
    }


def read_options(body: Json) -> options.Options:
    config = field(body, "generationConfig")
    calling = field(field(body, "toolConfig"), "functionCallingConfig")
    return {
        "max_output": count(field(config, "maxOutputTokens")),
        "json_mode": field(config, "responseMimeType") == "application/json",
        "output_schema": field(config, "responseJsonSchema") or _json_schema(field(config, "responseSchema")),
        "forces_tool": string(field(calling, "mode")).upper() == "ANY",
        "has_stop_sequences": bool(field(config, "stopSequences")),
    }


def read_reply(body: Json, status: int, digest: int) -> Reply:
    candidate = _first_candidate(body)
    parts = listed(field(candidate.get("content"), "parts"))
    reason = string(field(candidate, "finishReason")).upper().removeprefix("IMAGE_")
    stop = _STOPS.get(reason or ("STOP" if parts else ""), Stop.OTHER)
    error = None
    if reason.startswith(_FAULTS):
        stop, error = Stop.ERROR, f"{reason} {string(field(candidate, 'finishMessage'))[:4000]}".strip()
    elif field(field(body, "promptFeedback"), "blockReason"):
        stop = Stop.REFUSAL
    usage = field(body, "usageMetadata")
    prompt, of_tools, cached, said, thought = (
        count(field(usage, f"{name}TokenCount")) or 0
        for name in ("prompt", "toolUsePrompt", "cachedContent", "candidates", "thoughts")
    )
    return Reply(
        status=status,
        stop=stop,
        messages=(content.message(Role.ASSISTANT, _blocks(parts), digest),) if parts else (),
        id=optional(field(body, "responseId")),
        usage=Usage(prompt + of_tools or None, cached, said + thought or None),
        used_hosted_tools=bool(of_tools or field(candidate, "groundingMetadata")),
        error=error,
    )


def _first_candidate(body: Json) -> Json:
    return next((candidate for candidate in mappings(body.get("candidates")) if not candidate.get("index")), {})


def assemble(stream: bytes) -> tuple[Json, bool]:
    """The body that the same answer has unstreamed, and whether the stream reached its end."""
    body: Json = {}
    candidate: Json = {}
    parts: list[tuple[Json, list[str]]] = []
    for chunk in _events(stream) if sse.is_stream(stream) else _elements(stream):
        body |= chunk
        piece = _first_candidate(chunk)
        candidate |= {key: value for key, value in piece.items() if value}
        for part in listed(field(piece.get("content"), "parts")):
            text = part.get("text")
            if not isinstance(text, str):
                parts.append((part, []))
            elif parts and parts[-1][1] and bool(parts[-1][0].get("thought")) == bool(part.get("thought")):
                parts[-1][1].append(text)
            else:
                parts.append((part, [text]))
    whole = [part | {"text": "".join(texts)} if texts else part for part, texts in parts]
    body["candidates"] = [candidate | {"content": {"parts": whole}}]
    return body, bool(field(candidate, "finishReason") or field(field(body, "promptFeedback"), "blockReason"))


def _events(stream: bytes) -> list[Json]:
    """An error in the middle of a stream may follow the last event as bare JSON."""
    start = stream.rfind(b"\n{")
    return [*sse.events(stream), *listed(load(stream[start:]) if start >= 0 else None)]


def _elements(stream: bytes) -> Iterator[Json]:
    """Without `alt=sse` a stream is one JSON array, which may be cut off."""
    text = unicode.decode(stream)
    at = text.find("[") + 1
    while gap := _BETWEEN_CHUNKS.match(text, at):
        try:
            chunk, at = _scan(text, gap.end())
        except ValueError:
            return
        yield mapping(chunk)
