"""Extracts the text of a turn's messages and reply for display, if it was captured in full."""

from collections.abc import Iterable

from msgspec import Struct

from rotgauge.model.context import Block, Kind, Message
from rotgauge.model.layout import TurnDetail
from rotgauge.web.pages.turn.items import PREAMBLE

LONGEST_MESSAGE = 100_000
PAGE_CHARACTERS = 2_000_000
_PREVIEW = 120


class Passage(Struct, frozen=True):
    """One block's text, with its middle cut out if it is too long."""

    heading: str
    text: str
    omitted: int
    """Characters cut from its middle."""
    ending: str


class Text(Struct, frozen=True):
    """A message's one-line preview and its blocks."""

    preview: str
    passages: list[Passage]


def request_messages(detail: TurnDetail) -> dict[str, Message]:
    """Parses the stored request, and returns its messages by their anchor on the page."""
    if not detail.request:
        return {}
    from rotgauge import wire

    context = wire.Reader(0).request(detail.record.protocol, detail.request)
    if context is None:
        return {}
    messages = {f"item-{number}": message for number, message in enumerate(context.messages)}
    return messages | {PREAMBLE: context.preamble} if context.preamble else messages


def reply_text(detail: TurnDetail) -> Text | None:
    record = detail.record
    if not detail.response or record.status is None:
        return None
    from rotgauge import wire

    reply = wire.read_reply(record.protocol, record.status, detail.response)
    blocks = [block for message in reply.messages for block in message.blocks]
    blocks += [Block(Kind.OTHER, reply.error, "error")] if reply.error else []
    return _text(blocks, LONGEST_MESSAGE) if blocks else None


def texts_of(messages: dict[str, Message]) -> dict[str, Text]:
    """The longest messages are cut, all to one length, until the page can hold them."""
    sizes = sorted(min(sum(len(block.text) for block in m.blocks), LONGEST_MESSAGE) for m in messages.values())
    room, longest = PAGE_CHARACTERS, LONGEST_MESSAGE
    for done, size in enumerate(sizes):
        if size * (len(sizes) - done) > room:
            longest = room // (len(sizes) - done)
            break
        room -= size
    return {place: _text(message.blocks, longest) for place, message in messages.items()}


def _text(blocks: Iterable[Block], longest: int) -> Text:
    blocks = list(blocks)
    share = min(longest / (sum(len(block.text) for block in blocks) or 1), 1)
    passages = []
    for block in blocks:
        text, half = block.text, int(len(block.text) * share / 2)
        if share < 1 and len(text) > _PREVIEW:
            passages.append(Passage(_heading(block), text[:half], len(text) - 2 * half, text[len(text) - half :]))
        else:
            passages.append(Passage(_heading(block), text, 0, ""))
    opening = next((block.text for block in blocks if block.text), "")
    return Text(" ".join(opening[: 4 * _PREVIEW].split())[:_PREVIEW], passages)


def _heading(block: Block) -> str:
    if block.kind is Kind.TEXT:
        return ""
    if block.image and block.image.width and block.image.height:
        return f"Image of {block.image.width} by {block.image.height} pixels"
    kind = block.kind.replace("_", " ").capitalize()
    return f"{kind}: {block.name[:_PREVIEW]}" if block.name else kind
