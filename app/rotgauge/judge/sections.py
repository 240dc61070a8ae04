"""Cuts prompts and rule files into the sections that the judge compiles, one call each.

A text of over 10,000 characters is cut into sections, at headings where it has them, so an edit usually costs one call.
A changed date, time or UUID costs none, unless it is part of a rule. At most 32 sections of a request are compiled.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from rotgauge.catalogue.clients import Passage, passages
from rotgauge.judge.prompts import DATE, undated_digest
from rotgauge.model.context import Message, Role
from rotgauge.model.hashing import digest
from rotgauge.model.rules import Origin
from rotgauge.rules.declared.files import text_of_file

LONGEST = 10_000
SHORTEST = 2_500
"""Of a part of a text that had to be cut."""
LONGEST_PASSAGE = 200_000
_LINE = re.compile(r"^.*$", re.MULTILINE)
_HEADING = re.compile(r"(#{1,6}) ")
_AFTER_BLANK_LINE, _ANY_LINE = 7, 8
"""The ranks of places to cut, after the six levels of heading."""


class Section(Struct, frozen=True):
    """A part of a prompt or rule file that is compiled in one call."""

    text: str
    origin: Origin
    share: float
    """The share of its message that comes before it."""
    undated: int
    """A hash of the text without its dates."""


rule_file = lru_cache(64)(text_of_file)
"""The text of a file that `--rules` names, as it was when first needed."""


def standing_passages(message: Message) -> tuple[Passage, ...]:
    """The prompt of the agent's author, and rule files. Never a client's own text, a user's words or a tool result."""
    wanted = (Origin.PROJECT,) if message.role is Role.USER else (Origin.PROJECT, Origin.OWN)
    return tuple([passage for passage in passages(message) if passage.origin in wanted])


def sections_in(message: Message) -> tuple[Section, ...]:
    total = sum([len(block.text) for block in message.blocks]) or 1
    return tuple(
        section
        for passage in standing_passages(message)
        for section in sections_of(passage.text, passage.origin, passage.offset, total)
    )


def sections_of(text: str, origin: Origin, offset: int = 0, total: int = 0) -> Iterator[Section]:
    """`offset` and `total` place the text in its message."""
    text = text.strip()[:LONGEST_PASSAGE]
    for start, end in _spans(list(_cuts(text)) if len(text) > LONGEST else [], 0, len(text)):
        if part := text[start:end].strip():
            yield Section(part, origin, (offset + start) / (total or len(text)), undated_digest(part))


def _spans(cuts: list[tuple[int, int, int]], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Splits at the highest heading, and among equals at the lowest hash, so that an edit seldom moves a cut."""
    if end - start <= LONGEST:
        yield start, end
        return
    inside = [cut for cut in cuts if start + SHORTEST <= cut[2] <= end - SHORTEST]
    at = min(inside)[2] if inside else (start + end) // 2
    yield from _spans(inside, start, at)
    yield from _spans(inside, at, end)


def _cuts(text: str) -> Iterator[tuple[int, int, int]]:
    """The rank, hash and offset of each line that is outside a code block."""
    in_code = after_blank = False
    for line in _LINE.finditer(text):
        words = line[0].strip()
        if words and not in_code:
            heading = _HEADING.match(line[0])
            rank = len(heading[1]) if heading else _AFTER_BLANK_LINE if after_blank else _ANY_LINE
            yield rank, digest(DATE.sub("", words)), line.start()
        in_code ^= words.startswith(("```", "~~~"))
        after_blank = not words
