"""The shape of one turn's context, with none of its words: only roles, sizes, hashes and the names of tools.

It is stored as MessagePack, and every later release must read it: add a field at the end, with a default, and never
renumber a value. Sizes stand apart from the messages, as they depend on the model and a message does not. They are
as counted, before the correction that reported usage leads to.
"""

import msgspec
from msgspec import Struct

from rotgauge.model.context import Kind, Role
from rotgauge.model.record import Capture, TurnRecord


class Piece(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """The layout of one block of a message."""

    kind: Kind
    part: int
    """An index into `PARTS`."""
    ref: int = 0
    """A short hash of the call's id, or of the image."""
    name: str | None = None
    """Of the tool."""
    failed: bool = False


class MessageLayout(Struct, frozen=True, array_like=True, gc=False):
    """The layout of one message."""

    content: int
    """A short hash of what the model reads, so a cache marker that moves does not change it."""
    role: Role
    pieces: tuple[Piece, ...]


class Definition(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """The layout of one tool definition: its name, and a short hash of the rest."""

    name: str
    content: int
    hosted: bool = False
    deferred: bool = False


class Layout(Struct, frozen=True, array_like=True):
    """The messages, tools and token counts of one turn, from which its page is drawn."""

    capture: Capture
    after: str | None
    """The id of the turn that this one goes on from."""
    head: int
    """Tokens before the first message: tool definitions, and a schema for the output."""
    preamble: bool
    """The first of `messages` is the instructions that stand outside the request's list."""
    held: int
    """How many of `messages`, after those, the provider holds. The request's own follow."""
    tools: tuple[Definition, ...]
    tool_tokens: tuple[int, ...]
    called: tuple[int, ...]
    """The `short` hashes of the names of the tools called so far, in this turn's reply too."""
    messages: tuple[MessageLayout, ...]
    message_tokens: tuple[int, ...]
    piece_tokens: tuple[tuple[int, ...], ...]


class TurnDetail(Struct, frozen=True, kw_only=True):
    """All that is known of one turn, from a store or straight from the engine."""

    record: TurnRecord
    layout: bytes | None = None
    """A packed `Layout`."""
    previous: TurnRecord | None = None
    previous_layout: bytes | None = None
    following: TurnRecord | None = None
    attempts: tuple[TurnRecord, ...] = ()
    """Every attempt at this turn in order, itself included, if there was more than one."""
    cited: dict[int, str] = {}
    """By number, the ids of the earlier turns that its findings name."""
    request: bytes | None = None
    response: bytes | None = None
    previous_request: bytes | None = None
    """It holds the text of the messages that this turn removed."""
    recorded_as: tuple[str, ...] = ()
    """For a turn that is in a file and in no store, the arguments by which `explain` finds it."""


_layouts = msgspec.msgpack.Decoder(Layout)


def short(hashed: int) -> int:
    return hashed & 0xFFFF_FFFF


def numbers_cited(record: TurnRecord) -> set[int]:
    named = {number for found in record.findings for number in (found.since, *(one.turn for one in found.evidence))}
    return {number for number in named if number is not None and number != record.turn}


def unpack(packed: bytes | None) -> Layout | None:
    """None for one that is missing or damaged."""
    try:
        return _layouts.decode(packed) if packed else None
    except (msgspec.MsgspecError, ValueError):
        return None
