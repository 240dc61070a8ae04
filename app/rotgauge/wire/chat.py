"""Parses the requests, replies and streams of OpenAI's Chat Completions, which many other servers copy."""

from collections.abc import Iterator

from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.wire import content, options, sse
from rotgauge.wire.values import Json, count, mapping, mappings, optional, string

LIST = "messages"
PREAMBLE = None

_STOPS = {
    "stop": Stop.END,
    "eos": Stop.END,
    "length": Stop.LENGTH,
    "max_tokens": Stop.LENGTH,
    "model_length": Stop.LENGTH,
    "insufficient_system_resource": Stop.INCOMPLETE,
    "abort": Stop.INCOMPLETE,
    "tool_calls": Stop.TOOL_CALLS,
    "function_call": Stop.TOOL_CALLS,
    "content_filter": Stop.REFUSAL,
    "error": Stop.ERROR,
    "model_context_window_exceeded": Stop.OVERFLOW,
}
_STREAMED_TEXT = ("content", "refusal", "reasoning_content", "reasoning")


def read_message(item: Json, digest: int) -> Message:
    role = content.role_of(item)
    if role is Role.TOOL:
        failed = item.get("is_error") is True
        blocks = content.result(item.get("content"), item.get("tool_call_id"), item.get("name"), failed=failed)
        return content.message(role, blocks, digest)
    return content.message(role, _blocks(item), digest, optional(item.get("name")))


def _blocks(item: Json) -> Iterator[Block]:
    if reasoning := string(item.get("reasoning_content")) or string(item.get("reasoning")):
        yield Block(Kind.REASONING, reasoning)
    yield from content.parts(item.get("content"))
    yield from content.parts(string(item.get("refusal")))
    yield from map(content.picture, mappings(item.get("images")))
    if item.get("audio"):
        yield Block(Kind.FILE)
    for call in mappings(item.get("tool_calls")):
        spec = mapping(call.get("function")) or mapping(call.get("custom"))
        yield content.call(spec.get("name"), spec.get("arguments", spec.get("input")), call.get("id"))
    if legacy := mapping(item.get("function_call")):
        yield content.call(legacy.get("name"), legacy.get("arguments"), None)


def read_options(body: Json) -> options.Options:
    limit = count(body.get("max_completion_tokens"))
    plugins = [plugin.get("id") for plugin in mappings(body.get("plugins")) if plugin.get("enabled") is not False]
    compresses = "context-compression" in plugins
    return options.output_format(body.get("response_format")) | {
        "max_output": count(body.get("max_tokens")) if limit is None else limit,
        "has_stop_sequences": bool(body.get("stop")),
        "forces_tool": options.forces_tool(body.get("tool_choice") or body.get("function_call")),
        # OpenRouter's and vLLM's ways to ask for a cut
        "provider_edits": bool(body.get("transforms") or compresses or body.get("truncate_prompt_tokens")),
    }


def read_reply(body: Json, status: int, digest: int) -> Reply:
    choice = next(iter(mappings(body.get("choices"))), {})
    answer = mapping(choice.get("message"))
    message = read_message(answer | {"role": "assistant"}, digest)
    stop = _STOPS.get(string(choice.get("finish_reason")).lower() or "stop", Stop.OTHER) if choice else Stop.OTHER
    if stop is Stop.END and answer.get("refusal"):
        stop = Stop.REFUSAL
    usage = mapping(body.get("usage"))
    details = mapping(usage.get("prompt_tokens_details"))
    written = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    return Reply(
        status=status,
        stop=stop,
        messages=(message,) if answer else (),
        id=optional(body.get("id")),
        # Some servers fill in zeros where they do not count.
        usage=Usage(
            count(usage.get("prompt_tokens")) or None,
            count(cached) or 0,
            count(usage.get("completion_tokens")),
            count(written) or 0,
        ),
        used_hosted_tools=bool(
            answer.get("executed_tools") or answer.get("annotations") or usage.get("server_tool_use_details")
        ),
    )


def assemble(stream: bytes) -> tuple[Json, bool]:
    """The body that the same answer has unstreamed, and whether the stream reached its end."""
    body: Json = {}
    answer = _Answer()
    write, finish = answer.write, None
    chunks = sse.events(stream)
    for chunk in chunks:
        choices = chunk.get("choices")
        for choice in choices if type(choices) is list else ():
            if type(choice) is dict and not choice.get("index"):
                delta = choice.get("delta")
                # Nearly every chunk is a few letters and nothing else.
                if type(delta) is dict and len(delta) == 1 and type(text := delta.get("content")) is str and text:
                    write(text)
                else:
                    answer.add(delta)
                finish = choice.get("finish_reason") or finish
        if chunk.get("usage") or "x_groq" in chunk:
            body["usage"] = chunk.get("usage") or mapping(chunk["x_groq"]).get("usage") or body.get("usage")
        if not choices or "error" in chunk:
            body["error"] = chunk if chunk.get("object") == "error" else chunk.get("error") or body.get("error")
    body["id"] = next((chunk["id"] for chunk in chunks if chunk.get("id")), None)
    body["choices"] = [{"message": answer.whole(), "finish_reason": finish}]
    return body, bool(finish) or sse.says_done(stream)


class _Answer:
    """A message, put together from its deltas."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {key: [] for key in _STREAMED_TEXT}
        self._thinking: list[str] = []
        self._calls: list[tuple[Json, list[str]]] = []
        self._open: dict[int | None, tuple[Json, list[str]]] = {}
        self._rest: Json = {}
        self.write = self._texts["content"].append

    def add(self, delta: object) -> None:
        for key, value in delta.items() if type(delta) is dict else ():
            if not value:
                continue
            if type(value) is str and key in self._texts:
                self._texts[key].append(value)
            elif key == "content":  # Mistral streams parts
                for block in content.parts(value):
                    (self._texts[key] if block.kind is Kind.TEXT else self._thinking).append(block.text)
            elif key == "tool_calls":
                for piece in mappings(value):
                    self._add_call(piece)
            elif key == "function_call":
                self._add_call({"function": value})
            else:
                self._rest[key] = value

    def _add_call(self, piece: Json) -> None:
        index, call_id = count(piece.get("index")), piece.get("id")
        spec = mapping(piece.get("function")) or mapping(piece.get("custom"))
        known = self._open.get(index)
        # Some servers number every call 0, or none at all; a new id and name then start the next one.
        if known is None or (call_id and spec.get("name") and known[0]["id"] not in (None, call_id)):
            known = self._open[index] = ({"id": None, "name": None}, [])
            self._calls.append(known)
        head, arguments = known
        head["id"] = head["id"] or call_id or None
        head["name"] = head["name"] or spec.get("name")
        arguments.append(string(spec.get("arguments") or spec.get("input")))

    def whole(self) -> Json:
        answer = self._rest | {key: "".join(pieces) for key, pieces in self._texts.items() if pieces}
        if self._thinking:
            answer["content"] = [{"type": "thinking", "thinking": "".join(self._thinking)}, answer.get("content")]
        if self._calls:
            answer["tool_calls"] = [
                {"id": head["id"], "function": {"name": head["name"], "arguments": "".join(arguments)}}
                for head, arguments in self._calls
            ]
        return answer
