"""Builds a request's messages from the cache, which holds their facts and not their text.

A new message gets an entry of its own, for its facts. Once its stretch is closed and has facts of its own, a pass over
the history needs only those, so the message's entry is removed. The stretch's entry then has its role and size. A
message that a later turn does need is parsed again from that request, and has an entry again.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat
from typing import Any, Protocol

from msgspec import msgpack

from rotgauge.model.context import SHORTEST_CUT, Block, Kind, Message, Role, Source, Stretch, Stretched, stretch_ends
from rotgauge.wire.cache import Cache, Entry

SHORT_HISTORY = 8
"""A history misses the cache if over this many of its messages, and most of them, are new."""
_COLD = 48
_SEARCHED = 128
_LARGE_RESULT = 16_384

# Weights in bytes, fitted to recorded runs. Calls are kept as compressed actions, and all text as a Bloom filter.
_PER_ENTRY = 300
_PER_STRETCH = 2500
_PER_MESSAGE = 130
_PER_BYTE = 0.05
_PER_REPLY_BYTE = 0.12
_PER_INSTRUCTION_BYTE = 3
_READ_FOR_RULES = 32_768
_FACTS_OF_A_NEW_MESSAGE = 30

_ROLES = tuple(Role)
_unpack = msgpack.Decoder(tuple[list[int], list[int], list[str | None]]).decode


class MessageEntry(Entry, kw_only=True):
    role: Role
    size: int
    name: str | None
    is_lasting: bool
    """It stays beside its stretch. Instructions and large results are slow to read again, and the first are shared."""


class _StretchEntry(Entry, kw_only=True):
    """Its `facts` are `Message.stretches`."""

    outline: bytes
    """The roles, sizes and names of its messages, as MessagePack."""
    settled: int = 0

    def has_gained_facts(self) -> bool:
        """Since this was last asked. The facts of its messages have then served their purpose."""
        before, self.settled = self.settled, sum(map(len, list(self.facts.values())))
        return self.settled != before


def entry_of(key: int, message: Message) -> MessageEntry:
    role, size, is_reply = message.role, message.size, message.role is Role.ASSISTANT
    instructs = not is_reply and role is not Role.TOOL and any(block.kind is Kind.TEXT for block in message.blocks)
    if instructs:
        weight = size + _PER_INSTRUCTION_BYTE * min(size, _READ_FOR_RULES)
    else:
        weight = size if is_reply else int(size * _PER_BYTE)
    is_lasting = instructs or (size >= _LARGE_RESULT and not is_reply)
    return MessageEntry(
        key, _PER_ENTRY + weight, message.facts, role=role, size=size, name=message.name, is_lasting=is_lasting
    )


def is_cached(cache: Cache, salt: int, digests: Sequence[int]) -> bool:
    """Judged by the history's last message, and by its last closed stretch."""
    latest = digests[-_SEARCHED:]
    ends = [0, 0, *stretch_ends(latest)]
    return any(cache.find([latest[-1] ^ salt, hash(tuple(latest[ends[-2] : ends[-1]])) ^ salt]))


class Parser(Protocol):
    """Holds a request's body, and gives the message of it that has a digest."""

    @property
    def body(self) -> bytes: ...

    def compress(self) -> int: ...

    def __call__(self, hashed: int) -> Message: ...


class CachedHistory:
    """One request's use of the cache. It is the `Source` of its messages."""

    def __init__(self, cache: Cache, salt: int, parse: Parser) -> None:
        self._cache = cache
        self._salt = salt
        self._parse = parse

    @property
    def body(self) -> bytes:
        return self._parse.body

    def compress(self) -> int:
        """Keeps the body compressed from now on, and returns its new size."""
        return self._parse.compress()

    def blocks_of(self, message: Message) -> tuple[Block, ...]:
        parsed, key = self._parse(message.digest), message.digest ^ self._salt
        if not self._cache.find([key])[0]:
            parsed.facts = message.facts
            self._cache.keep([entry_of(key, parsed)], is_short=True)
        return parsed.blocks

    def messages(
        self, digests: Sequence[int], others: Sequence[Entry], *, first: int, only_grew: bool
    ) -> Sequence[Message]:
        """Also files them in the cache, with the request's `others` entries. `first` counts the preamble.

        When a history that `only_grew` closes a stretch, the entries that old messages have regained are removed too.
        One that slides or is edited needs them on every turn.
        """
        salt, ends = self._salt, stretch_ends(digests)
        keys = [hashed ^ salt for hashed in digests]
        found: list[MessageEntry | None] = self._cache.find(keys)
        bounds = list(pairwise([0, *ends]))
        hashes = [hash(tuple(digests[start:end])) for start, end in bounds]
        cached: list[_StretchEntry | None] = self._cache.find([hashed ^ salt for hashed in hashes])
        sweeps = only_grew and not all(cached)

        stretches: list[Stretch] = []
        kept, spent = list(others), list[Entry]()
        new: dict[int, MessageEntry] = {}
        for (start, end), hashed, stretch in zip(bounds, hashes, cached, strict=True):
            own, run = found[start:end], digests[start:end]
            if stretch is None:
                parsed = self._run(run, own, new)
                stretch = _stretch_entry(hashed ^ salt, parsed)
                parsed[-1].stretches = stretch.facts
                messages: Sequence[Message] = parsed
            else:
                if any(own) and (stretch.has_gained_facts() or sweeps):
                    spent += [entry for entry in own if entry and not entry.is_lasting]
                    own = [entry if entry and entry.is_lasting else None for entry in own]
                messages = _Outlined(stretch, run, own, self)
            kept += [*filter(None, own), stretch]
            stretches.append(Stretch(first + start, messages, stretch.facts.setdefault(hashed, {})))
        begun = ends[-1] if ends else 0
        stretches.append(Stretch(first + begun, self._run(digests[begun:], found[begun:], new)))
        kept += filter(None, found[begun:])

        added = list(new.values())
        if len(new) > _COLD:  # a fleet that arrives at once must not wait a turn to shrink
            latest = set(keys[begun:])
            added = [entry for entry in added if entry.is_lasting or entry.key in latest]
        is_miss = len(new) > max(len(keys) // 2, SHORT_HISTORY)
        if len(keys) > SHORT_HISTORY:
            self._cache.count(is_hit=not is_miss)
        facts_to_come = _FACTS_OF_A_NEW_MESSAGE * min(len(added), SHORTEST_CUT)
        missed = list(new) if is_miss else []
        self._cache.keep(kept + added, spent=spent, missed=missed, facts_to_come=facts_to_come, is_short=not ends)
        return Stretched(stretches) if ends else tuple(stretches[0].messages)

    def _run(
        self, digests: Sequence[int], found: Sequence[MessageEntry | None], new: dict[int, MessageEntry]
    ) -> list[Message]:
        return [self._one(hashed, entry, new) for hashed, entry in zip(digests, found, strict=True)]

    def _one(self, hashed: int, entry: MessageEntry | None, new: dict[int, MessageEntry]) -> Message:
        key = hashed ^ self._salt
        if entry := entry or new.get(key):
            return Message(entry.role, None, hashed, entry.size, entry.name, entry.facts, self)
        message = self._parse(hashed)
        new[key] = entry_of(key, message)
        return message


class _Outlined(Sequence[Message]):
    """The messages of a cached stretch. They are built when first read, which most turns never do."""

    __slots__ = ("_built", "_digests", "_entries", "_source", "_stretch")

    def __init__(
        self, stretch: _StretchEntry, digests: Sequence[int], entries: Sequence[MessageEntry | None], source: Source
    ) -> None:
        self._stretch, self._digests, self._entries, self._source = stretch, digests, entries, source
        self._built: list[Message] = []

    def __len__(self) -> int:
        return len(self._digests)

    def __iter__(self) -> Iterator[Message]:
        return iter(self._built or self._build())

    def __getitem__(self, index: Any) -> Any:
        return (self._built or self._build())[index]

    def _build(self) -> list[Message]:
        roles, sizes, names = _unpack(self._stretch.outline)
        facts = [entry.facts if entry else {} for entry in self._entries]
        given = map(_ROLES.__getitem__, roles), repeat(None), self._digests, sizes, names, facts, repeat(self._source)
        self._built = list(map(Message, *given))
        self._built[-1].stretches = self._stretch.facts
        return self._built


def _stretch_entry(key: int, messages: Sequence[Message]) -> _StretchEntry:
    text = sum([m.size * (_PER_REPLY_BYTE if m.role is Role.ASSISTANT else _PER_BYTE) for m in messages])
    outline = msgpack.encode(list(zip(*[(_ROLES.index(m.role), m.size, m.name) for m in messages], strict=True)))
    return _StretchEntry(key, _PER_STRETCH + _PER_MESSAGE * len(messages) + int(text), {}, outline=outline)
