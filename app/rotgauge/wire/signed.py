"""Hashes a request's history as a signature covers it, and takes edits out of one request to put into later ones.

A signature ignores JSON formatting, cache markers, and whether a text is a string or a list of one part. Clients change
all three from turn to turn, so the hashes and patches ignore them too.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from cachetools import LRUCache, cached
from msgspec import Struct

from rotgauge.model.context import Api, Role
from rotgauge.model.hashing import combine, digest, digests
from rotgauge.model.signed import Patch
from rotgauge.wire import spans
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.draft import REMOVED, Draft, UnsafeEdit, opened
from rotgauge.wire.spans import Span
from rotgauge.wire.values import canonical, load, mapping, mappings, string

_MARKERS = ("cache_control", "prompt_cache_breakpoint")
_THINKING_PARTS = ("thinking", "redacted_thinking")
_THINKING_FIELDS = ("thinking_blocks", "reasoning_details")
_BILLING = "x-anthropic-billing-header:"
"""Claude Code's first system block, which the API strips."""
_NOTHING = b'"\\u2026"'
"""Stands in for a reply that had only thinking, since the API refuses an empty message."""
_COUNTING = {("messages", "count_tokens"): Api.MESSAGES, ("responses", "input_tokens"): Api.RESPONSES}


def counted_api(path: str) -> Api | None:
    """The API of a POST to this path, if it counts a request's tokens."""
    *_, resource, action = ("", *path.rstrip("/").split("/"))
    return _COUNTING.get((resource, action))


class _Item(Struct, frozen=True, gc=False):
    key: int | None
    """A hash of all but its thinking. None if it has nothing else."""
    is_reply: bool
    thinks: bool


class SignedReply(Struct, frozen=True):
    """An earlier reply in a request."""

    history: int
    """A hash of all that came before it, which is the `history` of the request that it answered."""
    thinking: tuple[int, ...]
    """Its messages that hold thinking."""
    end: int


class SignedRequest:
    """A client's request to a model that may sign its history. Raises `UnsafeEdit` if the body is not an object."""

    def __init__(self, api: Api, body: bytes, scope: str) -> None:
        """Requests with different values of `scope` have no hash in common."""
        self._draft, self._scope = Draft(api, body), scope
        self.model = string(load(self._draft.fields.get("model", b"null")))
        self.length = len(self._draft.items)

    @property
    def history(self) -> int:
        """A hash of its instructions and all its messages."""
        return self._hashed[0]

    @property
    def replies(self) -> list[SignedReply]:
        return self._hashed[1]

    @cached_property
    def _hashed(self) -> tuple[int, list[SignedReply]]:
        draft = self._draft
        preamble = _as_parts(load(draft.fields.get(DIALECTS[draft.api].PREAMBLE or "", b"null")))
        stated = [part for part in preamble if not string(mapping(part).get("text")).startswith(_BILLING)]
        history, replies = combine(self._scope, canonical(_unmarked(stated))), list[SignedReply]()
        for at, (span, hashed) in enumerate(zip(draft.items, digests(draft.items), strict=True)):
            item = _read(draft.api, hashed, span)
            if item.is_reply:
                last = replies.pop() if replies and replies[-1].end == at else SignedReply(history, (), at)
                replies.append(
                    SignedReply(last.history, (*last.thinking, at) if item.thinks else last.thinking, at + 1)
                )
            if item.key is not None:
                history = combine(history, item.key)
        return history, replies

    def patches(self, edited: bytes, known: Sequence[Patch]) -> tuple[Patch, ...]:
        """What `edited` changes in the messages, beyond the `known` patches. May raise `UnsafeEdit`."""
        draft, other = self._draft, Draft(self._draft.api, edited)
        if not 0 <= len(other.items) - len(draft.items) <= 1:
            raise UnsafeEdit("an edit moved the messages, so it could not be put back later")
        done = {(patch.item, at): part for patch in known for at, part in patch.parts.items()}
        found = []
        for item, (old, new) in enumerate(zip(draft.items, other.items, strict=False)):
            if memoryview(old) != memoryview(new):
                parts = {at: part for at, part in _changed(draft, other, item) if done.get((item, at)) != part}
                found += [Patch(item, parts)] if parts else []
        return (*found, *(Patch(self.length - 1, after=bytes(added)) for added in other.items[self.length :]))

    def encode(self, patches: Sequence[Patch], unsigned: Collection[int], edited: bytes | None = None) -> bytes:
        """With these patches, without the thinking of the `unsigned` messages, and with the parameters of `edited`."""
        draft = self._draft.fork()
        if edited:
            # An added message stays, so the automatic cache marker may land on it.
            draft.fields |= opened(edited)
        for patch in patches:
            if patch.parts:
                _put(draft, patch)
        for item in unsigned:
            _drop_thinking(draft, item)
        for patch in sorted((patch for patch in patches if patch.after), key=lambda patch: -patch.item):
            draft.items.insert(patch.item + 1, patch.after)
        listed = spans.join_elements(item for item in draft.items if item is not REMOVED)
        return spans.join_members(draft.fields | {DIALECTS[draft.api].LIST: listed})


@cached(LRUCache(100_000), key=lambda api, hashed, span: (api, hashed), lock=threading.Lock())
def _read(api: Api, hashed: int, span: Span) -> _Item:
    item = mapping(load(span))
    if item.get("type") == "reasoning":
        return _Item(None, True, True)
    parts = _as_parts(item.get("content"))
    said = [part for part in parts if mapping(part).get("type") not in _THINKING_PARTS]
    rest = {key: value for key, value in item.items() if key not in _THINKING_FIELDS} | {"content": said}
    role = item.get("role") or DIALECTS[api].read_message(item, hashed).role
    thinks = len(said) < len(parts) or any(item.get(key) for key in _THINKING_FIELDS)
    return _Item(digest(canonical(_unmarked(rest))), role == Role.ASSISTANT, thinks)


def _as_parts(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _unmarked(value: Any) -> Any:
    """Without the cache markers of a message, of its parts, and of the parts of a tool result."""
    if isinstance(value, list):
        return [_unmarked(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {key: _unmarked(own) if key == "content" else own for key, own in value.items() if key not in _MARKERS}


def _field(fields: dict[str, Span]) -> str:
    return "output" if "output" in fields else "content"


def _changed(draft: Draft, other: Draft, item: int) -> Iterator[tuple[int, bytes]]:
    before, after = opened(draft.items[item]), opened(other.items[item])
    field = _field(before)
    old, new = draft.parts(item, field), other.parts(item, field)
    if len(new) < len(old) or any(load(before.get(key, b"null")) != load(after[key]) for key in after if key != field):
        raise UnsafeEdit("an edit changed the form of a message, so it could not be put back later")
    for at, part in enumerate(new):
        if at >= len(old) or memoryview(part) != memoryview(old[at]):
            value = _unmarked(load(part, mend=False))
            if at >= len(old) or value != _unmarked(load(old[at], mend=False)):
                yield at, spans.encode(value)


def _put(draft: Draft, patch: Patch) -> None:
    fields = opened(draft.items[patch.item])
    field = _field(fields)
    parts = dict(enumerate(draft.parts(patch.item, field)))
    for at, part in patch.parts.items():
        own = spans.members(parts.get(at, b"{}")) or {}
        markers = {key: own[key] for key in _MARKERS if key in own}
        parts[at] = spans.join_members(opened(part) | markers) if markers else part
    # A string stays one: some servers take nothing else.
    text = opened(parts[0]).get("text") if len(parts) == 1 and spans.is_string(fields.get(field, b"null")) else None
    draft.put(patch.item, field, text or spans.join_elements(parts.values()))


def _drop_thinking(draft: Draft, item: int) -> None:
    value = mapping(load(draft.items[item]))
    if value.get("type") == "reasoning":
        draft.items[item] = REMOVED
        return
    fields = {key: span for key, span in opened(draft.items[item]).items() if key not in _THINKING_FIELDS}
    if any(part.get("type") in _THINKING_PARTS for part in mappings(value.get("content"))):
        parts = zip(draft.parts(item), value["content"], strict=True)
        said = [span for span, part in parts if mapping(part).get("type") not in _THINKING_PARTS]
        fields["content"] = spans.join_elements(said or [draft.text_part(_NOTHING)])
    draft.items[item] = spans.join_members(fields)
