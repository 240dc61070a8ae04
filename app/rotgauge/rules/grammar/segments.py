"""Finds the sentences that a prompt says in its own voice, each with the headings that it stands under.

Code blocks, block quotes, examples and pasted documents are left out: what they say is shown, not asked for.
"""

import re
import unicodedata
from collections.abc import Generator, Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from rotgauge.rules.grammar.material import all_blocks, material_of
from rotgauge.rules.grammar.tokens import Token, any_has, tags_in, tokenise
from rotgauge.text.markdown import Block, BlockKind, is_lead_in
from rotgauge.text.sentences import QUOTE, split

LONGEST_SENTENCE = 1200
LONG_PROMPT = 1000
_MOST_BEFORE = 6
_MOST_ITEMS = 60
_LONGEST_HEADING = 200
_WIDEST = 120
_IN_ORDER = ("negation", "only", "modal", "copula", "format", "language", "casing", "standing", "you", "speaker")
_TITLE = re.compile(
    r"(?P<number>[^\W\d_]{4,12} \d{1,2} ?[-–—.:] )?(?P<words>[^\W\d_]{2,20}(?:[ -][^\W\d_]{1,20}){0,2}|`\w{1,40}`)"
)
_BANNER = re.compile(r"[=-]{2,20} ?(\w[\w ]{0,40}?) ?[=-]{2,20}|\[([^\W\d_][^\W_]{0,20}(?: \w{1,20}){0,2})\]")
_COLON = re.compile(rf"{QUOTE}|(?P<colon>:)(?=[*_]{{0,2}}(?:\s|$))")
_LAST_BREAK = re.compile(r"(?<=[.!?:]) (?=[A-Z])")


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


def sentences(text: str) -> Iterator[Sentence]:
    """The sentences of a prompt or a message that can give orders."""
    text = unicodedata.normalize("NFC", text)  # a combining mark would cut a word in two
    found = [block for block in all_blocks(text) if block.text.strip("=-")]
    reader = _Reader(text)
    for at, block in enumerate(found):
        yield from reader.read(block, found[at + 1 : at + (_MOST_ITEMS if is_lead_in(block.text) else 2)])


class _Reader:
    """Follows what Markdown does not show: titles in plain text, and where an example or a document ends."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._last = Block(BlockKind.PARAGRAPH, "", 0)
        self._title = ""
        self._paragraph_title = ""
        self._material: str | None = None
        self._material_began = False
        self._before: tuple[str, ...] = ()
        self._above = ""

    def read(self, block: Block, following: Sequence[Block]) -> Iterator[Sentence]:
        is_title = self._note_titles(block, following)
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
        if not following and (is_shown or opens_material) and (request := _closing_request(block.text, self._text)):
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
                yield Sentence(part, block.offset, (*frames, *first), section, after, items, before, self._above)
                before = (*before, part) if len(before) < _MOST_BEFORE else (before[0], *before[2:], part)
        return before

    def _note_titles(self, block: Block, following: Sequence[Block]) -> bool:
        """Takes in a new paragraph or section. True if the block is its title."""
        opens = self._opens_paragraph(block) and not is_lead_in(self._last.text)
        if opens:
            is_alone = len(self._before) == 1 and not self._last.leads and self._last.kind is not BlockKind.ITEM
            self._above, self._before, self._paragraph_title = self._before[0] if is_alone else "", (), ""
        is_title = block.kind is BlockKind.HEADING
        if is_title or block.headings != self._last.headings:
            self._title = self._paragraph_title = ""
        elif banner := _BANNER.fullmatch(block.text):
            self._title, is_title = banner[1] or banner[2], True
        elif opens and following and self._last.text and _is_plain_title(block.text):
            is_title = self._note_plain_title(block, following[0])
        if is_title or block.headings != self._last.headings:
            self._above, self._before = "", ()
        return is_title

    def _note_plain_title(self, block: Block, below: Block) -> bool:
        """Between blank lines it heads a section of a long prompt. Right above a sentence or a list it heads that."""
        is_bullet = block.kind is BlockKind.ITEM and not self._text[block.offset].isdigit()
        if self._opens_paragraph(below):
            if len(self._text) > LONG_PROMPT and not is_bullet:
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
            has_ended = self._opens_paragraph(block) and (is_last or self._material == "example")
        is_new_tag = block.kind is not BlockKind.HEADING and block.headings != self._last.headings
        self._material, self._material_began = None if has_ended or is_new_tag else self._material, True

    def _opens_paragraph(self, block: Block) -> bool:
        """A blank line, or one drawn across, stands above it."""
        above = self._text[self._text.rfind("\n", 0, max(block.offset - 1, 0)) + 1 : block.offset]
        return not above.strip().strip("=-")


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


def _closing_request(line: str, text: str) -> str:
    """The last sentence after pasted material, if it speaks of "your answer" and the material is no prompt."""
    last = _LAST_BREAK.split(line[-LONGEST_SENTENCE:])[-1]
    shows_prompt = not tags_in(text[:200]).isdisjoint(("material.report", "material.example"))
    return last if says_your_reply(tokenise(last)[1]) and not (shows_prompt or last.endswith(":")) else ""


def says_your_reply(tokens: Sequence[Token]) -> bool:
    """Whether the tokens hold a phrase such as "your answer"."""
    return any(token.has("own") and any_has(tokens[at + 1 : at + 3], "noun.reply") for at, token in enumerate(tokens))
