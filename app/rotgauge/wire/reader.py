"""Parses a request's body into a `Context`. A message that is cached is parsed only if its blocks are needed."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec
import zstandard
from msgspec import Raw

from rotgauge.model.context import Api, Block, Context, Kind, Message, Role, Toolbox
from rotgauge.model.hashing import combine, digest, digests
from rotgauge.model.log_history import LogRequest
from rotgauge.wire import content, gemini, gemini_history, options, spans, tools
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.cache import Cache, CacheStats, Entry
from rotgauge.wire.cached_history import CachedHistory, entry_of, is_cached
from rotgauge.wire.in_effect import in_effect
from rotgauge.wire.prefix_cache import Prefix, PrefixCache, place
from rotgauge.wire.reply_facts import ReplyFacts
from rotgauge.wire.spans import Span
from rotgauge.wire.values import Json, load, string

# A schema's dictionaries are several times the size of its JSON.
_PER_TOOLBOX_BYTE = 8

_NO_TOOLS = Toolbox()
# The same bytes mean different things in different APIs and fields, so each has its own keys.
_SALTS: dict[object, int] = {name: digest(name) for name in (*Api, "tools", "gemini tools")}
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


_ReadMessage = Callable[[Json, int], Message]


class _ToolboxEntry(Entry, kw_only=True):
    toolbox: Toolbox


class _Compressed(NamedTuple):
    data: bytes


class _Items:
    """Parses any message of one body, by its digest. The body is split whole only if one is not among those given."""

    def __init__(self, api: Api, body: bytes, given: dict[int, Span], replies: ReplyFacts) -> None:
        self._api = api
        self._body: bytes | _Compressed = body
        self._spans = given
        self._replies = replies

    @property
    def body(self) -> bytes:
        body = self._body
        return zstandard.decompress(body.data) if isinstance(body, _Compressed) else body

    def compress(self) -> int:
        # It is copied, since zstandard's result keeps a buffer as large as its input.
        self._body = compressed = _Compressed(bytes(memoryview(zstandard.compress(self.body, 1))))
        self._spans = {}  # they are views of the body
        return len(compressed.data)

    def __call__(self, hashed: int) -> Message:
        dialect, known = DIALECTS[self._api], self._spans
        if hashed not in known:
            items = (_split(self._api, self.body) or {})[dialect.LIST]
            known = self._spans = dict(zip(digests(items), items, strict=True))
        return self._replies.add_to(_message(dialect.read_message, known[hashed], hashed))


class Reader:
    """Parses requests, and owns the caches of messages, prefixes and replies. Thread-safe."""

    def __init__(self, cache_bytes: int) -> None:
        self._cache = Cache(cache_bytes)
        self._prefixes = PrefixCache(cache_bytes // 32)
        self._replies = ReplyFacts(cache_bytes // 32)

    @property
    def stats(self) -> CacheStats:
        return self._cache.stats

    def knows_most_of(self, api: Api, body: bytes, but: int) -> bool:
        """A cached request seems to have begun with the same bytes, up to `but` of them before the end."""
        prefix = self._prefixes.likely(body, _SALTS[api])
        if prefix is None or len(body) - prefix.end > but:
            return False
        return is_cached(self._cache, _SALTS[api], prefix.digests)

    def expect(self, messages: Iterable[Message]) -> None:
        """A later request will hold this reply, in other bytes, and can use what was derived from it."""
        self._replies.keep(messages)

    def request(self, api: Api, body: bytes, path: str = "", parts: LogRequest | None = None) -> Context | None:
        """None if the body is not a JSON request of that API. On Gemini's, the path names the model.

        If the same request is given in `parts`, those are read instead.
        """
        body = parts.empty if parts else body
        dialect, salt = DIALECTS[api], _SALTS[api]
        prefix, rest, fields = self._resumed(api, body) or (None, body, _split(api, body))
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
        hashes = digests(items)
        self._prefixes.keep(body, salt, prefix, rest, items, hashes)
        preamble, preamble_entry = self._preamble(api, fields)
        tools_entry = self._toolbox(api, fields)
        toolbox = tools_entry.toolbox if tools_entry else _NO_TOOLS
        parse = _Items(api, body, dict(zip(hashes, items, strict=True)), self._replies)
        messages = CachedHistory(self._cache, salt, parse).messages(
            [*prefix.digests, *hashes] if prefix else hashes,
            [entry for entry in (preamble_entry, tools_entry) if entry],
            first=preamble is not None,
            only_grew=prefix is not None,
        )
        context = Context(
            api=api,
            model=string(fields.get("model")),
            messages=messages,
            preamble=preamble,
            toolbox=toolbox if toolbox.tools else _NO_TOOLS,
            stream=fields.get("stream") is True,
            client_id=options.client_id(fields),
            **chosen,
        )
        if parts:
            context = parts.history.context(parts, context, lambda item: self._parse(api, item))
        return gemini_history.completed(context, fields, path) if dialect is gemini else in_effect(context)

    def _parse(self, api: Api, item: bytes) -> Message:
        return self._replies.add_to(_message(DIALECTS[api].read_message, item, digests([item])[0]))

    def _resumed(self, api: Api, body: bytes) -> tuple[Prefix, bytes, Json] | None:
        """The prefix that the body is known to begin with, the body without it, and its fields."""
        prefix = self._prefixes.likely(body, _SALTS[api])
        if prefix is None or not prefix.opens(body):
            return None
        rest = prefix.cut_from(body)
        fields = _split(api, rest)
        # The list must be the one that was cut: a body can name it twice, and then the last counts.
        if fields and (items := fields.get(DIALECTS[api].LIST)) and place(items[0], rest) == prefix.start:
            return prefix, rest, fields
        return None

    def _preamble(self, api: Api, fields: Json) -> tuple[Message | None, Entry | None]:
        """It is known by its content, since its bytes may hold an attribution that is new on each request."""
        dialect = DIALECTS[api]
        if dialect is gemini:
            read, span = gemini.read_preamble, gemini.preamble_in(fields)
        else:
            read, span = _read_preamble, fields.get(dialect.PREAMBLE or "")
            span = span and spans.join_members({"content": span})
        message = _message(read, span, 0) if span else None
        if message is None or not message.blocks:
            return None, None
        message.digest = combine("preamble", *[b.text if b.kind is Kind.TEXT else b for b in message.blocks])
        entry = self._cache.find([message.digest])[0] or entry_of(message.digest, message)
        message.facts = entry.facts
        return message, entry

    def _toolbox(self, api: Api, fields: Json) -> _ToolboxEntry | None:
        is_gemini = DIALECTS[api] is gemini
        span = fields.get("tools") or (None if is_gemini else fields.get("functions"))
        if not span:
            return None
        hashed = digests([span])[0]
        key = hashed ^ _SALTS["gemini tools" if is_gemini else "tools"]
        entry: _ToolboxEntry | None = self._cache.find([key])[0]
        if entry:
            return entry
        try:
            found = tuple((gemini.read_tools if is_gemini else tools.definitions)(load(span)))
        except RecursionError:
            found = ()
        toolbox = Toolbox(found, hashed)
        return _ToolboxEntry(key, _PER_TOOLBOX_BYTE * len(span), toolbox.facts, toolbox=toolbox)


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


def _message(read: _ReadMessage, span: Span, key: int) -> Message:
    item = load(span)
    if isinstance(item, str):
        item = {"role": "user", "content": item}
    try:
        message = read(item, key) if isinstance(item, dict) else None
    except RecursionError:
        message = None
    return message or Message(Role.USER, (Block(Kind.OTHER, name="unreadable"),), key, 0)


def _read_preamble(item: Json, digest: int) -> Message:
    blocks = [block for block in content.parts(item["content"]) if not _is_attribution(block)]
    return content.message(Role.SYSTEM, blocks, digest)


def _is_attribution(block: Block) -> bool:
    return block.text.startswith(_ATTRIBUTION) and "\n" not in block.text.strip()
