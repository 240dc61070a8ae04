"""Gives each message a key by which it is recognised on a later turn.

Agents move cache markers and images, mask old tool output, and leave out reasoning. None of that changes a key.
"""

from msgspec import Struct

from rotgauge.catalogue.clients import is_transient
from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.hashing import combine

KEY_BYTES = 8
CERTAIN = 3
"""The weight of a message that two unrelated runs would not share."""

_RANDOM_ID_LENGTH = 16  # some servers number their calls: call_1, call_2


class Identity(Struct, frozen=True, gc=False, array_like=True):
    """The hashes by which one message is recognised."""

    key: bytes
    """Empty for a message that is no part of the history: instructions, reasoning, control items."""
    exact: bytes
    """The key, with the text of tool results."""
    weight: int
    """How much it says when another request holds the same message, from 0 to `CERTAIN`."""
    images: tuple[int, ...]


def from_model(key: bytes) -> bool:
    return bool(key[-1] & 1)


def split(keys: bytes) -> list[bytes]:
    return [keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES)]


def identify(message: Message) -> Identity:
    images = tuple(block.image.id for block in message.blocks if block.image)
    if message.role in (Role.SYSTEM, Role.DEVELOPER):
        return Identity(b"", b"", 0, images)
    parts: list[str] = []
    results: list[str] = []
    length = 0
    random_id = False
    for block in message.blocks:
        if block.kind is Kind.TOOL_CALL:
            parts.append(f"{block.call_id} {block.name} {block.text}")
            length += len(block.text)
            random_id |= len(block.call_id or "") >= _RANDOM_ID_LENGTH
        elif block.kind is Kind.TOOL_RESULT and not block.pasted:
            parts.append(f"result {block.call_id or block.name}")
            results.append(block.text)
        elif block.kind is Kind.COMPACTION and block.file_id:
            parts.append(f"summary {block.file_id}")
            random_id = True
        elif block.kind in (Kind.TEXT, Kind.TOOL_RESULT, Kind.COMPACTION) and (words := _words(block)):
            parts.append(words)
            length += len(words)
    if not parts and not images:
        return Identity(b"", b"", 0, ())
    side = int(message.role is Role.ASSISTANT)
    key = combine("".join(parts)) & ~1 | side
    exact = combine(key, *results) if results else key
    weight = CERTAIN if random_id or length >= 200 else 2 if length >= 40 else 1 if length else 0
    return Identity(key.to_bytes(KEY_BYTES), exact.to_bytes(KEY_BYTES), weight, images)


def _words(block: Block) -> str:
    """A text, unless it is a note that the client adds and removes between turns."""
    return "" if is_transient(block.text) else block.text.strip()
