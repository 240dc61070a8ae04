"""Parses a request's body into a `Context`. Each message is parsed once, and then comes from a cache."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from rotgauge.model.context import Api, Block, Context, Kind, Message, Role, Tool, Toolbox
from rotgauge.model.hashing import digest, digests
from rotgauge.wire import content, gemini, gemini_history, options, spans, tools
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.cache import Cache
from rotgauge.wire.in_effect import in_effect
from rotgauge.wire.prefix_cache import PrefixCache, place
from rotgauge.wire.spans import Span
from rotgauge.wire.values import Json, load, string

# What an entry weighs allows for the facts that are hung on it later: token counts, rules, keys and quotes.
_PER_BYTE = 2
_PER_MESSAGE = 2400
_PER_BLOCK = 400
# A schema's dictionaries are several times the size of its JSON.
_PER_TOOLBOX_BYTE = 8
# Short messages may not fill the cache: they are quick to read again, and come from chats that fill the index too.
_BYTES_PER_ENTRY = 5200

_NO_TOOLS = Toolbox()
# The same bytes mean different things in different APIs and fields, so each has its own keys.
_SALTS: dict[object, int] = {
    name: digest(name) for name in (*Api, "preamble", "tools", "systemInstruction", "gemini tools")
}
_BULKY = ("system", "instructions", "tools", "functions", "systemInstruction", "system_instruction")
# Claude Code opens its system prompt with a line that changes on each request, and that the provider removes.
_ATTRIBUTION = "x-anthropic-billing-header:"

_OPTIONS = (
    *("model", "stream", "max_tokens", "max_completion_tokens", "max_output_tokens", "tool_choice", "function_call"),
    *("response_format", "text", "output_config", "output_format", "previous_response_id", "conversation", "thread"),
    *("store", "truncation", "context_management", "compaction", "transforms", "truncate_prompt_tokens", "prompt"),
    *("metadata", "client_metadata", "stop", "stop_sequences", "plugins"),
    *options.SESSION_KEYS,
    *gemini.OPTIONS,
)


def _splitter(list_field: str) -> Callable[[bytes], Any]:
    """One pass that cuts the list into its messages' bytes, and decodes the few small fields that matter."""
    fields: list[Any] = [(list_field, list[Raw] | None, None)]
    fields += [(name, Raw, Raw()) for name in _BULKY]
    fields += [(name, Any, None) for name in _OPTIONS]
    return msgspec.json.Decoder(msgspec.defstruct("Body", fields)).decode


_SPLITTERS = {api: _splitter(dialect.LIST) for api, dialect in DIALECTS.items()}


class _Run(NamedTuple):
    keys: Sequence[int]
    parsed: list[Any]
    """Messages, or a toolbox."""


_NO_MESSAGES = _Run((), [])
_Parse = Callable[[Span, int], tuple[Message | Toolbox, int]]


class Reader:
    """Parses requests, and owns the caches of messages and prefixes. Thread-safe."""

    def __init__(self, cache_bytes: int) -> None:
        self._cache: Cache[Message | Toolbox] = Cache(cache_bytes, cache_bytes // _BYTES_PER_ENTRY)
        self._openings = PrefixCache(cache_bytes // 32)

    def knows_most_of(self, api: Api, body: bytes, but: int) -> bool:
        """An earlier request began with the same bytes, up to `but` of them before the end."""
        opening = self._openings.of(body, _SALTS[api])
        # The first of its messages is the first to leave the cache.
        return opening is not None and len(body) - opening.end <= but and bool(self._cache.find_all(opening.keys[:1]))

    def request(self, api: Api, body: bytes, path: str = "") -> Context | None:
        """None if the body is not a JSON request of that API. On Gemini's, the path names the model."""
        dialect = DIALECTS[api]
        known, rest, fields = self._resumed(api, body) or (_NO_MESSAGES, body, _split(api, body))
        if fields is None:
            return None
        chosen = dialect.read_options(fields)
        items = fields.get(dialect.LIST)
        if items is None:
            # Responses can run on stored state or instructions alone.
            stored = chosen.get("previous_response") or chosen.get("stored_conversation") or fields.get("prompt")
            if api is not Api.RESPONSES or not (stored or fields.get("instructions")):
                return None
        items = items or ()
        new = self._read(api, items, lambda span, key: _message(dialect.read_message, span, key))
        self._openings.keep(body, _SALTS[api], rest, items, [*known.keys, *new.keys])
        if dialect is gemini:
            preamble = self._field("systemInstruction", gemini.preamble_in(fields), _gemini_preamble)
            toolbox = self._field("gemini tools", fields.get("tools"), _gemini_toolbox)
        else:
            preamble = self._field("preamble", fields.get(dialect.PREAMBLE or ""), _preamble)
            toolbox = self._field("tools", fields.get("tools") or fields.get("functions"), _toolbox)
        context = Context(
            api=api,
            model=string(fields.get("model")),
            messages=(*known.parsed, *new.parsed),
            preamble=preamble if preamble and preamble.blocks else None,
            toolbox=toolbox if toolbox and toolbox.tools else _NO_TOOLS,
            stream=fields.get("stream") is True,
            client_id=options.client_id(fields),
            **chosen,
        )
        return gemini_history.completed(context, fields, path) if dialect is gemini else in_effect(context)

    def _resumed(self, api: Api, body: bytes) -> tuple[_Run, bytes, Json] | None:
        """The messages that the body is known to begin with, the body without them, and its fields."""
        opening = self._openings.of(body, _SALTS[api])
        if opening is None:
            return None
        parsed = self._cache.find_all(opening.keys)
        if parsed is None:
            return None
        rest = opening.cut_from(body)
        fields = _split(api, rest)
        # The list must be the one that was cut: a body can name it twice, and then the last counts.
        if fields and (items := fields.get(DIALECTS[api].LIST)) and place(items[0], rest) == opening.start:
            return _Run(opening.keys, parsed), rest, fields
        return None

    def _field(self, name: str, span: Span | None, parse: _Parse) -> Any:
        return self._read(name, [span], parse).parsed[0] if span else None

    def _read(self, where: object, items: Sequence[Span], parse: _Parse) -> _Run:
        salt = _SALTS[where]
        keys = [hashed ^ salt for hashed in digests(items)]
        parsed = [
            known or self._cache.add(key, *parse(span, key ^ salt))
            for known, key, span in zip(self._cache.find(keys), keys, items, strict=True)
        ]
        return _Run(keys, parsed)


def _split(api: Api, body: bytes) -> Json | None:
    try:
        return msgspec.structs.asdict(_SPLITTERS[api](body))
    except (ValueError, RecursionError):
        found = spans.members(body)
    if found is None:
        return None
    fields: Json = {name: load(found[name]) for name in _OPTIONS if name in found}
    fields |= {name: found[name] for name in _BULKY if name in found}
    name = DIALECTS[api].LIST
    listed = found.get(name, b"null")
    is_text = api is Api.RESPONSES and spans.is_string(listed)
    is_one = DIALECTS[api] is gemini and spans.is_object(listed)
    fields[name] = [listed] if is_text or is_one else spans.elements(listed)
    return fields


def _message(read: Callable[[Json, int], Message], span: Span, key: int) -> tuple[Message, int]:
    item = load(span)
    if isinstance(item, str):
        item = {"role": "user", "content": item}
    try:
        message = read(item, key) if isinstance(item, dict) else None
    except RecursionError:
        message = None
    message = message or Message(Role.USER, (Block(Kind.OTHER, name="unreadable"),), key, 0)
    weight = _PER_MESSAGE + _PER_BYTE * message.size + _PER_BLOCK * len(message.blocks)
    return message, weight


def _preamble(span: Span, key: int) -> tuple[Message, int]:
    def read(item: Json, key: int) -> Message:
        blocks = [block for block in content.parts(item["content"]) if not _is_attribution(block)]
        return content.message(Role.SYSTEM, blocks, key)

    return _message(read, spans.join_members({"content": span}), key)


def _gemini_preamble(span: Span, key: int) -> tuple[Message, int]:
    return _message(gemini.read_preamble, span, key)


def _is_attribution(block: Block) -> bool:
    return block.text.startswith(_ATTRIBUTION) and "\n" not in block.text.strip()


def _gemini_toolbox(span: Span, key: int) -> tuple[Toolbox, int]:
    return _toolbox(span, key, gemini.read_tools)


def _toolbox(span: Span, key: int, read: Callable[[Any], Iterable[Tool]] = tools.definitions) -> tuple[Toolbox, int]:
    try:
        found = tuple(read(load(span)))
    except RecursionError:
        found = ()
    return Toolbox(found, key), _PER_MESSAGE + _PER_TOOLBOX_BYTE * len(span)
