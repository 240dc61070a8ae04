"""Follows a summary from the request that asked for it to the history that it replaces.

Clients wrap a summary, and a transcript to be summarised, in words of their own. So these are matched by the ends of
their sentences, which a prefix or a tag leaves alone.

This module cuts sentences itself, and must not use `text.sentences`. That keeps a quotation whole, but a summary has to
be cut alike in quotes, in tags and in mid-text. The hashes of the endings are also index keys in stores that users
already have, so any other cut would fail to link a stored conversation to its summary.
"""

import re
from functools import cache

from rotgauge.conversations.phrases import phrases
from rotgauge.model.context import Kind, Message
from rotgauge.model.hashing import digest
from rotgauge.text.caseless import Caseless

_EDGE = 600  # a client's own words about a summary stand at the start or the end of the message
_BOUNDARY = re.compile(r"[\n<>]|[.!?]\s")
_ENDING = 32
_SCANNED = 20_000


def speaks_of_summary(message: Message) -> bool:
    if any(block.kind is Kind.COMPACTION for block in message.blocks):
        return True
    text = message.text
    return bool(_summary_words().search(f"{text[:_EDGE]} {text[-_EDGE:]}"))


@cache
def _summary_words() -> Caseless:
    return Caseless(phrases()["summary"])


def endings(text: str) -> list[int]:
    """A hash of the last 32 characters of each sentence."""
    pieces = (piece.rstrip(" \r.!?\"'") for piece in _BOUNDARY.split(text))
    return [digest(piece[-_ENDING:]) for piece in pieces if len(piece) >= _ENDING]


def opening_endings(message: Message) -> list[int]:
    """The first sentence endings of a message that may hold a summary."""
    return endings(message.text[:_SCANNED])[:40]


def closing_endings(message: Message) -> list[int]:
    """The last sentence endings of a message that may hold a transcript, whose newest part is last."""
    return endings(message.text[-_SCANNED:])[-100:]
