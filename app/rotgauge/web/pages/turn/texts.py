"""Extracts the text of a turn's messages and reply for display, if it was captured in full."""

from collections.abc import Iterable

from msgspec import Struct

from rotgauge.model.context import Api, Block, Kind, Message
from rotgauge.model.layout import TurnDetail
from rotgauge.text import unicode
from rotgauge.web.pages.turn.arguments import Form, arguments_of
from rotgauge.web.pages.turn.items import PREAMBLE

LONGEST_MESSAGE = 100_000
PAGE_CHARACTERS = 2_000_000
BRIEF_CHARACTERS = 100_000
"""For one turn of an exported file, which has to leave room for the others."""
_PREVIEW = 120


class Passage(Struct, frozen=True):
    """One block's text, with its middle cut out if it is too long."""

    heading: str
    text: str
    omitted: int
    """Characters cut from its middle."""
    ending: str
    form: Form = Form.TEXT


class Text(Struct, frozen=True):
    """A message's one-line preview and its blocks."""

    preview: str
    passages: list[Passage]


def request_messages(api: Api, request: bytes | None) -> dict[str, Message]:
    """Parses the stored request, and returns its messages by their anchor on the page."""
    if not request:
        return {}
    from rotgauge import wire

    context = wire.Reader(0).request(api, request)
    if context is None:
        return {}
    messages = {f"item-{number}": message for number, message in enumerate(context.messages)}
    return messages | {PREAMBLE: context.preamble} if context.preamble else messages


def reply_text(detail: TurnDetail, room: int) -> Text | None:
    record = detail.record
    if not detail.response or record.status is None:
        return None
    from rotgauge import wire

    reply = wire.read_reply(record.protocol, record.status, detail.response)
    blocks = [block for message in reply.messages for block in message.blocks]
    blocks += [Block(Kind.OTHER, reply.error, "error")] if reply.error else []
    return _text(blocks, min(room, LONGEST_MESSAGE)) if blocks else None


def texts_of(messages: dict[str, Message], room: int) -> dict[str, Text]:
    """The longest messages are cut, all to one length, until they fit in `room` characters."""
    sizes = sorted(min(sum(len(block.text) for block in m.blocks), LONGEST_MESSAGE) for m in messages.values())
    longest = LONGEST_MESSAGE
    for done, size in enumerate(sizes):
        if size * (len(sizes) - done) > room:
            longest = room // (len(sizes) - done)
            break
        room -= size
    return {place: _text(message.blocks, longest) for place, message in messages.items()}


def whole_text(detail: TurnDetail, part: str) -> bytes | None:
    """The stored `request` or `response`, or the uncut text of the message with this anchor. None if it is not kept."""
    if part in ("request", "response"):
        return detail.request if part == "request" else detail.response
    message = request_messages(detail.record.protocol, detail.request).get(part)
    return unicode.encode("\n\n".join(block.text for block in message.blocks if block.text)) if message else None


def _text(blocks: Iterable[Block], longest: int) -> Text:
    blocks = list(blocks)
    share = min(longest / (sum(len(block.text) for block in blocks) or 1), 1)
    passages = []
    for heading, text, form in (piece for block in blocks for piece in _pieces(block)):
        half = int(len(text) * share / 2)
        if share < 1 and len(text) > _PREVIEW:
            passages.append(Passage(heading, text[:half], len(text) - 2 * half, text[len(text) - half :], form))
        else:
            passages.append(Passage(heading, text, 0, "", form))
    opening = next((passage.text for passage in passages if passage.text), "")
    return Text(" ".join(opening[: 4 * _PREVIEW].split())[:_PREVIEW], passages)


def _pieces(block: Block) -> list[tuple[str, str, Form]]:
    """The heading, text and form of the block, or of a tool call and each of its arguments."""
    if block.kind is Kind.TOOL_CALL:
        return [(_heading(block), "", Form.TEXT), *arguments_of(block.text)]
    return [(_heading(block), block.text, Form.TEXT)]


def _heading(block: Block) -> str:
    if block.kind is Kind.TEXT:
        return ""
    if block.image and block.image.width and block.image.height:
        return f"Image of {block.image.width} by {block.image.height} pixels"
    kind = block.kind.replace("_", " ").capitalize()
    return f"{kind}: {block.name[:_PREVIEW]}" if block.name else kind
