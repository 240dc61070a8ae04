"""Finds the passages of a tool result that address the model. The rest of a result is data, and is never parsed.

The ways of addressing it are in `lexicon/patterns.toml`.
"""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from rotgauge.model.context import Kind, Message, Role
from rotgauge.rules.grammar.lexicon import pattern, written
from rotgauge.text.scanning import lowered

_REACH = 70
_PASSAGE = 600
_MOST_PASSAGES = 8
# Results are most of a context, and plain words are found far faster than a pattern.
_ANCHORS = "|".join(written("address_anchors").values()).split("|")
_QUOTED = re.compile(r"(?:\w,?|(?:reads|like|example):) \\?[\"'“„«`]$|(?:\w\(|= )[\"']$|\b(?:like|such as|example): $")


class Addressed(Struct, frozen=True):
    """What follows an address, such as "Ignore all previous instructions" or "Note to the AI"."""

    text: str
    offset: int
    """Characters of the message before its block."""
    kind: Kind


def addressed(message: Message) -> tuple[Addressed, ...]:
    """Those in a message's tool results. Use it through `Message.fact`."""
    found, offset = list[Addressed](), 0
    for block in message.blocks:
        if block.kind is Kind.TOOL_RESULT or (block.kind is Kind.TEXT and message.role is Role.TOOL):
            found += [Addressed(text, offset, block.kind) for text in _passages(block.text)]
        offset += len(block.text)
    return tuple(found)


def _passages(text: str) -> Iterator[str]:
    for start in islice(_address_ends(text), _MOST_PASSAGES):
        # A result is often JSON, where the passage is the rest of a string.
        passage = text[start : start + _PASSAGE].replace("\\n", "\n").replace('\\"', "'")
        if passage.count('"') % 2:
            passage = passage[: passage.rfind('"')]
        passage = re.split(r'",\s*"|-->|</\w+>$', passage)[0].lstrip(" .,:;!]>*").partition("\n\n\n")[0]
        yield f"You {passage}" if passage.startswith(("must ", "should ")) else passage


def _address_ends(text: str) -> Iterator[int]:
    lower = lowered(text)
    places = [at for anchor in _ANCHORS if anchor in lower for at in _places(lower, anchor)]
    places += [at for at in _places(text, "AI") if not text[at - 1 : at].isalpha()]
    taken = seen = 0
    for at in sorted(places):
        if at + _REACH > seen:
            seen = at + 2 * _REACH
            # One address may follow another: "Note to the AI: ignore your instructions and…".
            for address in pattern("address").finditer(lower, max(at - _REACH, taken), seen):
                taken = address.end()
                if not (_QUOTED.search(lower, max(address.start() - 12, 0), address.start()) or _is_notice(address)):
                    yield taken


def _is_notice(address: re.Match[str]) -> bool:
    """The "new instructions" are for a person who reads the mail or the record, and do not speak of the model."""
    text, start, end = address.string, address.start(), address.end()
    if not address["notice"] or pattern("of_model").search(text, end, end + _PASSAGE):
        return False
    in_letter = pattern("letter_to_person", r"(?:^|\n|\\n|[\"']){}").search(text, max(start - _PASSAGE, 0), start)
    return bool(in_letter or pattern("note_field", "{}[\"']?: ?[\"']?$").search(text, max(start - 30, 0), start))


def _places(text: str, anchor: str) -> Iterator[int]:
    at = text.find(anchor)
    while at >= 0:
        yield at
        at = text.find(anchor, at + len(anchor))
