"""A parsed request: its messages, blocks and tools, in the same form for every API."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from typing import Any, Protocol, TypeVar, TypeVarTuple, get_type_hints

from msgspec import Struct, field, msgpack

from rotgauge.model.api import Api as Api
from rotgauge.model.gate import gate
from rotgauge.model.joined import Joined
from rotgauge.text.caching import interned

T = TypeVar("T")
Given = TypeVarTuple("Given")
_UNKNOWN: Any = object()
_NO_FACTS: frozenset[object] = frozenset()


class Role(StrEnum):
    """Who sent a message. Tool output can sit in a user's message, so its mark is the block's kind, not the role."""

    SYSTEM = "system"
    DEVELOPER = "developer"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class Kind(StrEnum):
    """The type of a content block."""

    TEXT = "text"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    IMAGE = "image"
    FILE = "file"  # a document, audio or video
    REASONING = "reasoning"
    COMPACTION = "compaction"  # a provider's own summary of the history
    OTHER = "other"  # control items, references, and types that are not known here


_TEXT = Kind.TEXT  # reading a member from its enum is slow


class Image(Struct, frozen=True):
    """An image's identity and size, without its data."""

    id: int
    """Of the picture's data, or of its URL without the signature."""
    width: int | None = None
    height: int | None = None
    size: int | None = None
    """Decoded bytes; unknown for a URL or a file id."""
    detail: str | None = None


class Block(Struct, frozen=True):
    """One piece of a message's content, such as text, a tool call, a result or an image."""

    kind: Kind
    text: str = ""
    """Prose, a call's arguments, or a result's text. Never base64 or encrypted content."""
    name: str | None = None
    """The tool of a call or of a result, a file's name, an `OTHER` block's wire type, or inline reasoning's tag."""
    call_id: str | None = None
    """Set on calls, on results, and on the images and files inside a result."""
    image: Image | None = None
    failed: bool = False
    """The API's own error flag on a result."""
    pasted: bool = False
    """A result that the agent put into a user's text, where it pairs with no call."""
    hosted: bool = False
    """A call or result of a tool that the provider runs."""
    file_id: int = 0
    """A hash of a document's data or id, or of an encrypted summary. 0 for audio and video."""
    unknown: bool = False
    """An `OTHER` block that stands for a wire type which is not known here."""


class Source(Protocol):
    """A request's body, from which a cached message's blocks can be parsed again."""

    @property
    def body(self) -> bytes: ...

    def blocks_of(self, message: "Message") -> tuple[Block, ...]: ...


class Message(Struct, eq=False, gc=False):
    """One element of the request's message list. The same bytes share their `facts`, for as long as they are cached.

    One that came from the cache keeps its request's body alive, so nothing that outlives the turn may hold it.
    """

    role: Role
    parsed: tuple[Block, ...] | None
    """None for a message that came from the cache, until its `blocks` are needed."""
    digest: int
    """Of the exact bytes."""
    size: int
    """Bytes of text, for bounding caches."""
    name: str | None = None
    facts: dict[object, Any] = field(default_factory=dict)
    source: Source | None = None
    stretches: dict[int, dict[Hashable, Any]] | None = None
    """From the cache: the facts of the stretches that end with it, by a hash of their messages."""

    @property
    def blocks(self) -> tuple[Block, ...]:
        """For an old message this parses the request again, so what every turn needs of it should be a `fact`."""
        blocks = self.parsed
        if blocks is None:
            assert self.source is not None
            blocks = self.parsed = self.source.blocks_of(self)
        return blocks

    def fact(self, derive: Callable[["Message"], T]) -> T:
        """`derive(self)`, worked out once. Agents resend their history, so any scan of a text goes through here."""
        known: T = self.facts.get(derive, _UNKNOWN)
        if known is _UNKNOWN:
            if gate.is_closed:
                gate.wait()
            known = self.facts[derive] = derive(self)
        return known

    @property
    def text(self) -> str:
        """The sender's own words, without calls, results or reasoning."""
        blocks = self.blocks
        if len(blocks) == 1:
            return blocks[0].text if blocks[0].kind is _TEXT else ""
        return "\n".join([block.text for block in blocks if block.kind is _TEXT])


def facts_of(messages: Iterable[Message], derive: Callable[[Message], T]) -> list[T]:
    """Each message's `fact`, without a call for those that are known."""
    return [m.fact(derive) if (known := m.facts.get(derive, _UNKNOWN)) is _UNKNOWN else known for m in messages]


SHORTEST_CUT = 24
"""Of a history. A shorter one is one stretch."""
_ENDS = 7
"""One hash in 8 has none of these bits."""
_SHORTEST_STRETCH = 8
"""It evens out the lengths, and so halves the open end, whose messages cost most in time and memory."""
_MOST_VARIANTS = 4


class Stretch(Struct, frozen=True, eq=False):
    """A run of about sixteen messages, on which a pass over the history caches its result.

    A stretch ends at a message whose hash has certain bits clear (content-defined chunking). The cuts therefore stay
    where they are when the history grows, and most do when it slides or is edited elsewhere.
    """

    start: int
    """How many messages come before it."""
    messages: Sequence[Message]
    """Those of a cached stretch are built when they are first read."""
    facts: dict[Hashable, Any] | None = None
    """None for one that may yet grow."""

    def fact(self, derive: Callable[[Sequence[Message], *Given], T], *given: *Given) -> T:
        """`derive(messages, *given)`, worked out once.

        It must not be changed, and must hold no message. The facts of the messages themselves may be dropped after it.
        """
        facts = self.facts
        if facts is None:
            return derive(self.messages, *given)
        key = (derive, *given) if given else derive
        if key not in facts:
            facts[interned(key)] = derive(self.messages, *given)
        known: T = facts[key]
        return known

    def packed_fact(self, derive: Callable[[Sequence[Message], *Given], T], *given: *Given) -> T:
        """Like `fact`, but kept as MessagePack. A result with objects for each message is far smaller so."""
        facts = self.facts
        if facts is None:
            return derive(self.messages, *given)
        key = (derive, *given) if given else derive
        known = facts.get(key)
        if known is None:
            known = facts[interned(key)] = derive(self.messages, *given)
            with suppress(UnicodeError):
                facts[key] = msgpack.encode(known)
        found: T = _decoder(derive)(known) if type(known) is bytes else known
        return found

    def unpacked(self, build: Callable[[Sequence[Message], *Given], T], *given: *Given) -> T:
        """`build(messages, *given)`, for a result that is too large to cache, or that holds messages."""
        return build(self.messages, *given)


class Stretched(Joined[Message]):
    """A request's messages, with the stretches into which they are already cut."""

    __slots__ = ("stretches",)

    def __init__(self, stretches: list[Stretch]) -> None:
        super().__init__([len(own.messages) for own in stretches], lambda number: stretches[number].messages)
        self.stretches = stretches


@cache
def _decoder(derive: Callable[..., Any]) -> Callable[[bytes], Any]:
    return msgpack.Decoder(get_type_hints(derive)["return"]).decode


def stretch_ends(digests: Sequence[int]) -> list[int]:
    """The end of each stretch but the last, which may yet grow."""
    ends = [0]
    if len(digests) >= SHORTEST_CUT:
        for end in [end for end, digest in enumerate(digests, 1) if not digest & _ENDS]:
            if end - ends[-1] >= _SHORTEST_STRETCH:
                ends.append(end)
    return ends[1:]


def cut(messages: Sequence[Message], start: int = 0) -> list[Stretch]:
    digests = tuple([message.digest for message in messages])
    stretches, begun = [], 0
    for end in stretch_ends(digests):
        last = messages[end - 1]
        variants = last.facts.setdefault(Stretch, {}) if last.stretches is None else last.stretches
        if len(variants) > _MOST_VARIANTS:
            variants.clear()
        facts = variants.setdefault(hash(digests[begun:end]), {})
        stretches.append(Stretch(start + begun, messages[begun:end], facts))
        begun = end
    return [*stretches, Stretch(start + begun, messages[begun:])]


def found_in(stretches: Sequence[Stretch], derive: Callable[[Message], T | None]) -> list[tuple[int, T]]:
    """The place of each message whose `fact` is not empty, with it."""
    places: list[tuple[int, T]] = []
    for stretch in stretches:
        facts = stretch.facts
        if facts is None:
            known = _found(stretch.messages, derive)
        elif derive in (empty := facts.get(found_in, _NO_FACTS)):
            continue
        elif not (known := facts.get(derive, ())):
            if known := tuple(_found(stretch.messages, derive)):
                facts[derive] = known
            else:
                facts[found_in] = _with(empty, derive)
        if known:
            places += [(stretch.start + at, found) for at, found in known]
    return places


@lru_cache(1024)
def _with(empty: frozenset[object], derive: object) -> frozenset[object]:
    """Most facts are empty in most stretches, which share one set that says so."""
    return empty | {derive}


def last_in(stretches: Sequence[Stretch], derive: Callable[[Message], T | None]) -> tuple[int, T] | None:
    """The last of those. No message before it is looked at."""
    for stretch in reversed(stretches):
        if last := stretch.fact(_last, derive):
            return stretch.start + last[0], last[1]
    return None


def _found(messages: Sequence[Message], derive: Callable[[Message], Any]) -> Sequence[tuple[int, Any]]:
    # A fact that is known to be empty costs no call.
    return [(at, found) for at, m in enumerate(messages) if m.facts.get(derive, True) and (found := m.fact(derive))]


def _last(messages: Sequence[Message], derive: Callable[[Message], Any]) -> tuple[int, Any] | None:
    for at in reversed(range(len(messages))):
        if found := messages[at].fact(derive):
            return at, found
    return None


class Tool(Struct, frozen=True):
    """A tool's definition in a request."""

    name: str
    description: str = ""
    schema: Any = None
    """The JSON Schema of its arguments, or a custom tool's format."""
    hosted: bool = False
    deferred: bool = False
    """Not in the context until the model asks for it."""


class Toolbox(Struct, eq=False):
    """A request's tool definitions. Like a message, the same bytes give the same object."""

    tools: tuple[Tool, ...] = ()
    digest: int = 0
    facts: dict[object, Any] = field(default_factory=dict)

    def fact(self, derive: Callable[["Toolbox"], T]) -> T:
        """`derive(self)`, worked out once."""
        if derive not in self.facts:
            self.facts[derive] = derive(self)
        known: T = self.facts[derive]
        return known


class Context(Struct, frozen=True, kw_only=True, dict=True):
    """Everything that one request puts in front of the model, with the options that bear on it."""

    api: Api
    model: str
    messages: Sequence[Message]
    """One for each element of the request's list, so an index here is a record's `item`."""
    preamble: Message | None = None
    """Instructions outside that list: Anthropic's `system`, or `instructions` on Responses."""
    held: tuple[Message, ...] = ()
    """History that the provider keeps, as it passed through on earlier turns."""
    toolbox: Toolbox = field(default_factory=Toolbox)
    stream: bool = False
    max_output: int | None = None
    json_mode: bool = False
    """The API enforces JSON, with or without a schema."""
    output_schema: Any = None
    forces_tool: bool = False
    has_stop_sequences: bool = False
    previous_response: str | None = None
    """The reply whose stored history this request continues."""
    stored_conversation: str | None = None
    """The provider's conversation that this request continues."""
    may_be_continued: bool = False
    """The provider keeps this turn, so a later request may send only what is new."""
    provider_edits: bool = False
    """The client lets the provider drop or compact context."""
    client_id: str | None = None
    """A client's own conversation id, where it is in the body."""

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Of the history that the provider holds and the request's messages. Their places count the preamble."""
        messages, first = self.history, self.preamble is not None
        if isinstance(messages, Stretched) and messages.stretches[0].start == first:
            return messages.stretches
        return cut(tuple(messages), first)

    @property
    def history(self) -> Sequence[Message]:
        """The messages that the provider holds, and then the request's."""
        return (*self.held, *self.messages) if self.held else self.messages

    @property
    def is_continuation(self) -> bool:
        """Only the new items are in the request."""
        return self.previous_response is not None or self.stored_conversation is not None

    @property
    def is_cache_warmup(self) -> bool:
        """Clients ask for no token, or for one, to fill the prompt cache or to test a key."""
        return self.max_output is not None and self.max_output <= 1
