"""Splits a prompt into the sentences that can give orders, each with the headings that it stands under.

Code blocks, block quotes, examples and pasted documents are left out: what they say is shown, not asked for.
"""

import re
import unicodedata
from collections.abc import Generator, Iterator, Sequence
from itertools import takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from rotgauge.rules.grammar.material import blanked, material_of
from rotgauge.rules.grammar.tokens import Token, any_has, tags_in, tokenise
from rotgauge.text.markdown import PARSED, Block, BlockKind, Section, is_lead_in, sections
from rotgauge.text.sentences import QUOTE, split

LONGEST_SENTENCE = 1200
LONG_PROMPT = 1000
_MOST_BEFORE = 6
_MOST_ITEMS = 60
_LONGEST_LIST = 6
"""In sections."""
_LONGEST_HEADING = 200
_WIDEST = 120
_OPENING = 200
_IN_ORDER = ("negation", "only", "modal", "copula", "format", "language", "casing", "standing", "you", "speaker")
_TITLE = re.compile(
    r"(?P<number>[^\W\d_]{4,12} \d{1,2} ?[-–—.:] )?(?P<words>[^\W\d_]{2,20}(?:[ -][^\W\d_]{1,20}){0,2}|`\w{1,40}`)"
)
_BANNER = re.compile(r"[=-]{2,20} ?(\w[\w ]{0,40}?) ?[=-]{2,20}|\[([^\W\d_][^\W_]{0,20}(?: \w{1,20}){0,2})\]")
_COLON = re.compile(rf"{QUOTE}|(?P<colon>:)(?=[*_]{{0,2}}(?:\s|$))")


class Sentence(Struct, frozen=True, gc=False):
    """A sentence, with what stands around it."""

    text: str
    start: int
    """Characters before its line."""
    frames: tuple[str, ...] = ()
    """The headings, tag names, lead-ins and list items that it stands under, outermost first."""
    section: str = ""
    """The innermost heading or tag name."""
    after: str = ""
    """The next sentence or line, which may hold an exception, or the phrase that a colon announces."""
    items: tuple[str, ...] = ()
    """The lines of the list that its colon announces."""
    before: tuple[str, ...] = ()
    """The first sentence of its paragraph and the last few before it. Other items of its list are left out."""
    above: str = ""
    """The paragraph before its own, if that is one sentence."""
    spaced: bool = False
    """A blank line stands above its line."""


class Prose(Struct, frozen=True, cache_hash=True):
    """The sentences of one section of a text. Their starts count from the start of the section."""

    text: str
    sentences: tuple[Sentence, ...]


def sentences(text: str) -> Iterator[Sentence]:
    """The sentences of a prompt or a message that can give orders."""
    for start, prose in prose_in(text):
        yield from [replace(own, start=start + own.start) for own in prose.sentences] if start else prose.sentences


def prose_in(text: str) -> Iterator[tuple[int, Prose]]:
    """The same by section, each with its offset. A section is read again only if it, or one beside it, has changed."""
    text = unicodedata.normalize("NFC", text)  # a combining mark would cut a word in two
    found = [(start, section) for start, section in sections(blanked(text)) if section.blocks]
    state: tuple[Any, ...] = (len(text) > LONG_PROMPT,)
    for at, (start, section) in enumerate(found, 1):
        is_in_list = section.blocks[-1].leads or is_lead_in(section.blocks[-1].text)
        below = tuple([own for _, own in found[at : at + (_LONGEST_LIST if is_in_list else 1)]])
        opening = "" if below else text[:_OPENING]
        if len(found) == 1 and len(text) < LONG_PROMPT:
            prose, state = _prose(section, below, opening, state)
        else:
            prose, state = PARSED.call(section.size, _prose, section, below, opening, state)
        if prose.sentences:
            yield start, prose


def _prose(section: Section, below: Sequence[Section], opening: str, state: tuple[Any, ...]) -> tuple[Prose, Any]:
    """Also returns the fields of the reader at the section's end. Only the last section gets the text's `opening`."""
    reader, found = _Reader(*state), list[Sentence]()
    own = [block for block in section.blocks if block.text.strip("=-")]
    ahead = own + [block for other in below for block in other.blocks if block.text.strip("=-")]
    for at, block in enumerate(own, 1):
        is_bullet = block.kind is BlockKind.ITEM and not section.text[block.offset].isdigit()
        found += reader.read(block, ahead[at : at + (_MOST_ITEMS if is_lead_in(block.text) else 1)], is_bullet, opening)
    return Prose(section.text, tuple(found)), astuple(reader)


class _Reader(Struct):
    """Follows what Markdown does not show: titles in plain text, and where an example or a document ends."""

    _is_long: bool
    _last: Block = Block(BlockKind.PARAGRAPH, "", 0)
    _title: str = ""
    _paragraph_title: str = ""
    _material: str | None = None
    _material_began: bool = False
    _before: tuple[str, ...] = ()
    _above: str = ""

    def read(self, block: Block, following: Sequence[Block], is_bullet: bool, opening: str) -> Iterator[Sentence]:
        is_title = self._note_titles(block, following, is_bullet)
        self._note_material(block, is_last=not following)
        is_long_line = block.kind is not BlockKind.ITEM and min(len(block.text), len(self._last.text)) > _WIDEST
        self._last = block
        if block.kind in (BlockKind.CODE, BlockKind.QUOTE):
            return
        parts, opens_material = _up_to_material(self._title if is_title and _BANNER.match(block.text) else block.text)
        titles = (*block.headings, *filter(None, (self._title, self._paragraph_title)))
        is_shown = self._material is not None or any(map(material_of, titles))
        if not is_shown:
            # Lines too long to have been wrapped are paragraphs, with or without a blank line between them.
            before = yield from self._sentences(block, parts, titles, () if is_long_line else self._before, following)
            self._before = self._before if is_title or block.kind is BlockKind.ITEM else before
        if not following and (is_shown or opens_material) and (request := _closing_request(block.text, opening)):
            yield Sentence(request, block.offset)
        if opens_material and is_lead_in(parts[-1]) and not self._material:
            self._material, self._material_began = opens_material, False

    def _sentences(
        self,
        block: Block,
        parts: list[str],
        titles: tuple[str, ...],
        before: tuple[str, ...],
        following: Sequence[Block],
    ) -> Generator[Sentence, None, tuple[str, ...]]:
        """Returns the `before` of the sentence after them."""
        leads = (split(lead[-LONGEST_SENTENCE:])[-1] for lead in block.leads)
        frames = (*titles, *[lead for lead in leads if len(lead) <= _LONGEST_HEADING])
        section = titles[-1] if titles else ""
        for at, part in enumerate(parts):
            after = parts[at + 1] if at + 1 < len(parts) else ""
            items: tuple[str, ...] = ()
            if not after and is_lead_in(part) and following:
                items = tuple(own.text for own in takewhile(lambda own: own.kind is BlockKind.ITEM, following))
                after = following[0].text.strip().partition("\n")[0]
            # A list item is one thought, so its first sentence frames the others.
            first = parts[:1] if at and block.kind is BlockKind.ITEM and len(parts[0]) <= _LONGEST_HEADING else ()
            if len(part) <= LONGEST_SENTENCE:
                after = after[:LONGEST_SENTENCE]
                yield Sentence(
                    part, block.offset, (*frames, *first), section, after, items, before, self._above, block.spaced
                )
                before = (*before, part) if len(before) < _MOST_BEFORE else (before[0], *before[2:], part)
        return before

    def _note_titles(self, block: Block, following: Sequence[Block], is_bullet: bool) -> bool:
        """Takes in a new paragraph or section. True if the block is its title."""
        opens = block.spaced and not is_lead_in(self._last.text)
        if opens:
            is_alone = len(self._before) == 1 and not self._last.leads and self._last.kind is not BlockKind.ITEM
            self._above, self._before, self._paragraph_title = self._before[0] if is_alone else "", (), ""
        is_title = block.kind is BlockKind.HEADING
        if is_title or block.headings != self._last.headings:
            self._title = self._paragraph_title = ""
        elif banner := _BANNER.fullmatch(block.text):
            self._title, is_title = banner[1] or banner[2], True
        elif opens and following and self._last.text and _is_plain_title(block.text):
            is_title = self._note_plain_title(block, following[0], is_bullet)
        if is_title or block.headings != self._last.headings:
            self._above, self._before = "", ()
        return is_title

    def _note_plain_title(self, block: Block, below: Block, is_bullet: bool) -> bool:
        """Between blank lines it heads a section of a long prompt. Right above a sentence or a list it heads that."""
        if below.spaced:
            if self._is_long and not is_bullet:
                self._title = block.text
        elif not is_bullet and (block.kind is not below.kind is BlockKind.ITEM or below.text.endswith(".")):
            self._paragraph_title = block.text
        return block.text in (self._title, self._paragraph_title)

    def _note_material(self, block: Block, is_last: bool) -> None:
        if not self._material:
            return
        if block.kind is BlockKind.HEADING:
            has_ended = self._material == "example" or (self._material_began and "generic" in tags_in(block.text))
        elif not self._material_began:
            has_ended = block.kind in (BlockKind.CODE, BlockKind.QUOTE)
            self._material = "example" if block.kind is BlockKind.ITEM else self._material  # a list shows its end
        else:  # a pasted document has no marked end, but a request often follows it, in a last line of its own
            has_ended = block.spaced and (is_last or self._material == "example")
        is_new_tag = block.kind is not BlockKind.HEADING and block.headings != self._last.headings
        self._material, self._material_began = None if has_ended or is_new_tag else self._material, True


def _is_plain_title(text: str) -> bool:
    """As "Quiz mode" and "Task 2 - Clause table" are, and "Use Markdown" is not."""
    if not (title := _TITLE.fullmatch(text)) or title["words"][0].islower():
        return False
    tokens = tokenise(title["words"])[1]
    is_order = len(tokens) > 1 and tokens[0].has("verb") and not tokens[-1].has("case")
    return bool(title["number"]) or not (is_order or any_has(tokens, *_IN_ORDER))


def _up_to_material(line: str) -> tuple[list[str], str | None]:
    """A line's sentences, up to the colon that opens an example or a document, and which of the two that is."""
    parts = split(line)
    for at, part in enumerate(parts):
        for match in _COLON.finditer(part, 0, _LONGEST_HEADING) if ":" in part else ():
            if match["colon"] and (material := material_of(lead_in := part[: match.end()])):
                return [*parts[:at], lead_in + "…" * (at + 1 < len(parts) or not is_lead_in(part))], material
    return parts, None


def _closing_request(line: str, opening: str) -> str:
    """The last sentence after pasted material, if it speaks of "your answer" and the material is no prompt."""
    last = "".join(split(line[-LONGEST_SENTENCE:].replace(": ", ":\n"))[-1:])
    shows_prompt = not tags_in(opening).isdisjoint(("material.report", "material.example"))
    return last if says_your_reply(tokenise(last)[1]) and not (shows_prompt or last.endswith(":")) else ""


def says_your_reply(tokens: Sequence[Token]) -> bool:
    """Whether the tokens hold a phrase such as "your answer"."""
    return any(token.has("own") and any_has(tokens[at + 1 : at + 3], "noun.reply") for at, token in enumerate(tokens))
