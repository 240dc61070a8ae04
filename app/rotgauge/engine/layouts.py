"""Encodes a turn's `Layout`, the outline of its messages and tools that the pages draw, as MessagePack.

Each stretch of messages is encoded once and cached, so a turn only joins the pieces.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Raw

from rotgauge import privacy, tokens
from rotgauge.engine.state import ReplyState
from rotgauge.model.context import Block, Kind, Message, Toolbox, facts_of
from rotgauge.model.hashing import combine, digest
from rotgauge.model.layout import Definition, MessageLayout, Piece, short
from rotgauge.model.record import Capture
from rotgauge.model.size import packed_array
from rotgauge.model.turn import Turn
from rotgauge.text import unicode

MOST_CALLED = 256
LONGEST_NAME = 128
"""No API allows a longer tool name, so a longer one may be private text, and is not stored."""
_SHORTEST_SECRET = 6

_encode = msgspec.msgpack.Encoder().encode


def note_tools_called(state: ReplyState) -> None:
    """Adds the tools called on this turn to the conversation, where they stay after a compaction removes the calls."""
    turn = state.turn
    if not turn.context.toolbox.tools:
        return
    messages = [entry.message for entry in turn.entries[turn.change.first_new :]]
    messages += turn.reply.messages if turn.reply else ()
    names = {block.name for m in messages for block in m.blocks if block.kind is Kind.TOOL_CALL and block.name}
    called = dict.fromkeys([*state.conversation.called, *(_name_hash(name) for name in sorted(names))])
    state.update_conversation(called=tuple(called)[-MOST_CALLED:])


def pack(turn: Turn, called: tuple[int, ...], capture: Capture, secrets: Sequence[str]) -> bytes:
    def joined(shapes: list[bytes], definitions: Raw) -> bytes:
        context, entries = turn.context, turn.entries
        # In the order of `Layout`'s fields.
        return _encode(
            (
                capture,
                turn.previous.turn_id if turn.previous else None,
                entries[0].start if entries else turn.tokens.tool_definitions,
                context.preamble is not None,
                len(context.held),
                definitions,
                tokens.tool_sizes(context, turn.profile),
                called,
                packed_array(len(entries), shapes),
                packed_array(len(entries), [sizes.totals for sizes in entries.sizes]),
                packed_array(len(entries), [sizes.blocks for sizes in entries.sizes]),
            )
        )

    toolbox = turn.context.toolbox
    packed = joined([stretch.fact(_shapes) for stretch in turn.entries.stretches], toolbox.fact(_definitions))
    # What a message keeps is shared by all callers, so this caller's own key has not been looked for in it.
    if any(len(secret) >= _SHORTEST_SECRET and unicode.encode(secret) in packed for secret in secrets):
        return joined([_shape(entry.message, secrets) for entry in turn.entries], _definitions(toolbox, secrets))
    return packed


def _name(name: str, secrets: Sequence[str] = ()) -> str:
    return privacy.printable(privacy.mask(name, secrets)) if len(name) <= LONGEST_NAME else "[long name]"


def _name_hash(name: str) -> int:
    return short(digest(_name(name)))


def _shapes(messages: Sequence[Message]) -> bytes:
    return b"".join(facts_of(messages, _shape))


def _shape(message: Message, secrets: Sequence[str] = ()) -> bytes:
    read = [(b.kind.value, digest(b.text), b.name, b.call_id, b.image and b.image.id) for b in message.blocks]
    pieces = tuple([_piece(message, block, secrets) for block in message.blocks])
    return _encode(MessageLayout(short(combine(message.role, read)), message.role, pieces))


def _piece(message: Message, block: Block, secrets: Sequence[str]) -> Piece:
    ref = block.image.id if block.image else digest(block.call_id) if block.call_id else 0
    name = _name(block.name, secrets) if block.name and block.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT) else None
    return Piece(block.kind, tokens.part_of(message, block), short(ref), name, block.failed)


def _definitions(toolbox: Toolbox, secrets: Sequence[str] = ()) -> Raw:
    definitions = [
        Definition(_name(tool.name, secrets), short(combine(tool.description, tool.schema)), tool.hosted, tool.deferred)
        for tool in toolbox.tools
    ]
    return Raw(_encode(definitions))
