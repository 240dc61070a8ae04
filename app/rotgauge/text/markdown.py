"""Reads Markdown, as prompts and rule files are written, into a flat list of blocks.

It departs from CommonMark in four ways, which are all habits of prompts:

- A line break ends a block, unless the line was only wrapped at a margin.
- A line in bold is a heading of the lowest level.
- An XML tag that opens a line, such as `<rules>`, is a heading until its closing tag.
- Indented text is prose. Only a fence makes code.

A text is parsed and cached in sections, so a prompt that changes in one place, as by a timestamp, is parsed again only
there, and prompts that hold the same rule file share its sections.
"""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from rotgauge.text.caching import SizedCache, size_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

TAG = re.compile(r"<(/?)([^\W\d][\w-]{0,40})(?:\s[^<>=\n]{1,40}=[^<>\n]{0,200})?>")
"""An opening or closing XML tag. The groups are its slash and its name."""
_CLOSING_TAG = re.compile(r"</([^\W\d][\w-]{0,40})>")
_NEWLINE = re.compile(r"\r\n?|\n")
# Where the parser can start afresh: at a heading, a bullet, or a line at the margin after a blank one or a sentence.
_CUT = re.compile(
    r"\n(?:[ \t>*+\d.)-]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?:.*+\n)*?(?:[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|.*+\Z)"
    r"|(?=#{1,6} |(?:[-*+]|\d\d?\.) \S)|(?:(?<=\n\n)|(?<=\n\r\n))(?=\S)|(?<=[.!?]\n)(?=[A-Z]))",
    re.MULTILINE,
)
# Most pieces are one such line, and need no parser.
_SIMPLE = re.compile(
    r"(?:(?P<hashes>#{1,6}) |(?P<bullet>[-*+]|\d\d?\.) )?(?P<text>(?:\*\*|[`\"<]/?)?[^\W\d_](?!\))[^\r\n\0]*+)\s*+"
)
# Nor does one paragraph or item, if none of its lines starts with a mark that can open another block.
_PLAIN_LINE = r"(?:\*\*|`)?[^\s\d#>*+_=~`|:\0\ufeff-][^\r\n\0]*+"
_PLAIN = re.compile(
    rf"(?:(?P<bullet>[-*+]|[0-9]{{1,2}}\.) | *+)(?P<text>{_PLAIN_LINE}(?:\n[ \t]*+{_PLAIN_LINE})*+)[ \t\n]*+"
)
_SECTION_SIZES = 300, 800
"""The length from which a paragraph starts a new section, and that from which an item does."""
_BOLD_LINE = re.compile(r"\*\*([^*]{0,79}[^*.!])\*\*:?")
_OTHER_BULLET = re.compile(r"(?:[-*+•–]|[a-z]\)|\d{1,3}[.)])\s+")
_CONTINUATION = re.compile(r"(?!\w{1,30}[:=]|[a-z]\))[\w`(]")
_WRAPPED_WIDTHS = range(40, 121)
_TAG_LEVEL, _BOLD_LEVEL = 0, 7
_DEEPEST = 8


class BlockKind(StrEnum):
    """The Markdown element that a block comes from."""

    PARAGRAPH = "paragraph"
    ITEM = "item"
    HEADING = "heading"
    CODE = "code"
    ROW = "row"
    QUOTE = "quote"


class Block(Struct, frozen=True, gc=False):
    """A paragraph line, list item, heading, code block, table row or quote, with what stands above it."""

    kind: BlockKind
    text: str
    """Without its list marker, hashes or fence. Inline markup stays. Only code has line breaks."""
    offset: int
    """Where its first line starts in the source."""
    headings: tuple[str, ...] = ()
    """The headings and tag names above it, outermost first. A heading is among its own."""
    leads: tuple[str, ...] = ()
    """The lead-in lines ("Before you commit:") and parent items that introduce it, outermost first."""
    info: str = ""
    """The info string of code, such as `bash`."""
    cells: tuple[str, ...] = ()
    """Of a table row. Its text is these, joined by ` | `."""
    spaced: bool = False
    """A blank line, or one drawn across, stands above it."""

    @property
    def lead(self) -> str:
        """The nearest lead-in line or parent item, or an empty string."""
        return self.leads[-1] if self.leads else ""


class _Line(Struct, gc=False):
    """A block, before it is placed under its headings and lead-ins."""

    kind: BlockKind
    text: str
    offset: int
    depth: int = 0
    """How many lists it is inside, or a heading's level."""
    info: str = ""
    cells: tuple[str, ...] = ()
    continues: bool = False
    """It is a further line of the paragraph or table before it."""


class Section(Struct, frozen=True, eq=False):
    """A few parsed paragraphs. The same text under the same headings gives the same object while it is cached."""

    text: str
    blocks: tuple[Block, ...]
    """Their offsets count from the start of the section."""
    outline: tuple[Any, ...]
    """The fields of the `_Outline` at its end."""

    def size(self, _result: object = None) -> int:
        """About the bytes of the section, or of what is read from it."""
        return size_of([self.text, *(block.text for block in self.blocks)])


PARSED: SizedCache[object] = SizedCache(entries=8192)
"""Sections, and what their readers make of each."""


@lru_cache(4)  # the readers of rules about text and about actions ask in turn
def sections(text: str) -> list[tuple[int, Section]]:
    """The sections of a prompt or a message in order, each with its offset."""
    return _sections(text)


def _sections(text: str) -> list[tuple[int, Section]]:
    if len(text) < _SECTION_SIZES[0] and "\n" not in text:  # a short message would only crowd the cache
        return [(0, _section(text, True, (frozenset(_CLOSING_TAG.findall(text)),)))]
    found: list[tuple[int, Section]] = []
    outline: tuple[Any, ...] = (frozenset(_CLOSING_TAG.findall(text)),)
    for start, end in pairwise([0, *_section_starts(text), len(text)]):
        section = PARSED.call(Section.size, _section, text[start:end], _is_spaced(text, start), outline)
        found.append((start, section))
        outline = section.outline
    return found


def blocks(text: str) -> list[Block]:
    """Every block of the text, in order."""
    return [replace(block, offset=start + block.offset) for start, own in _sections(text) for block in own.blocks]


def is_lead_in(text: str) -> bool:
    """Whether the line ends in a colon, and so introduces what follows."""
    return text.rstrip("*_").endswith(":")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # imported late, to keep start-up short

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "reference", "inline"])


def _cuts(text: str) -> list[int]:
    """Where the pieces after the first begin. Each piece parses alone as it would in the whole text."""
    return (
        [cut.end() - 1 for cut in _CUT.finditer(f"\n{text}") if cut.start() and not cut["fence"]]
        if "\n" in text
        else []
    )


def _section_starts(text: str) -> Iterator[int]:
    """A heading starts a section, and so does a paragraph, or at last an item, once the section is long enough."""
    start = 0
    for cut in _cuts(text):
        if text[cut] == "#" or cut - start > _SECTION_SIZES[text[cut] in "-*+" or "." not in text[cut - 3 : cut]]:
            yield (start := cut)


def _is_spaced(text: str, at: int) -> bool:
    return text.endswith("\n\n", 0, at) or not text[text.rfind("\n", 0, max(at - 1, 0)) + 1 : at].strip().strip("=-")


def _section(text: str, spaced: bool, above: tuple[Any, ...]) -> Section:
    outline, found = _Outline(*above), []
    for start, end in pairwise([0, *_cuts(text), len(text)]):
        for line in _lines(text, start, end):
            is_spaced = _is_spaced(text, line.offset) if line.offset else spaced
            line.continues |= line.offset == start and line.kind is BlockKind.PARAGRAPH and not is_spaced
            if block := outline.place(line, is_spaced):
                found.append(block)
    return Section(text, tuple(found), astuple(outline))


def _lines(text: str, start: int, end: int) -> Iterable[_Line]:
    if not (simple := _SIMPLE.fullmatch(text, start, end)) or (simple["hashes"] and "#" in simple["text"]):
        return _parsed_lines(text, start, end)
    kind = BlockKind.HEADING if simple["hashes"] else BlockKind.ITEM if simple["bullet"] else BlockKind.PARAGRAPH
    return [_Line(kind, simple["text"].rstrip(), start, len(simple["hashes"] or "") or int(kind is BlockKind.ITEM))]


def _parsed_lines(text: str, start: int, stop: int) -> Iterator[_Line]:
    starts = [start, *[match.end() for match in _NEWLINE.finditer(text, start, stop)]]
    if plain := _PLAIN.fullmatch(text, start, stop):
        depth, content = int(bool(plain["bullet"])), plain["text"]
        kind = BlockKind.ITEM if depth else BlockKind.PARAGRAPH
        yield from _paragraph(kind, content, text, starts[: content.count("\n") + 1], depth)
        return
    tokens = _parser().parse(text[start:stop].removeprefix("\ufeff"))
    depth = quoted = 0
    opens_item = False
    for at, token in enumerate(tokens):
        row = token.map[0] if token.map else 0
        if token.tag == "li":
            depth, opens_item = depth + token.nesting, token.nesting > 0
        elif token.tag == "blockquote":
            quoted += token.nesting
        elif token.type == "fence":
            yield _Line(BlockKind.CODE, token.content.rstrip("\n"), starts[row], depth, token.info.strip())
        elif token.type == "tr_open":
            end = next(end for end in range(at, len(tokens)) if tokens[end].type == "tr_close")
            cells = tuple(cell.content for cell in tokens[at:end] if cell.type == "inline")
            yield _Line(
                BlockKind.ROW,
                " | ".join(cells),
                starts[row],
                depth,
                cells=cells,
                continues=tokens[at - 1].tag != "thead",
            )
        elif token.type in ("heading_open", "paragraph_open") and (content := tokens[at + 1].content):
            # A line of dashes under a sentence is a divider, and does not make it a heading.
            is_title = token.markup.startswith("#") or not ("\n" in content or content.endswith((".", ":", ">")))
            if token.type == "heading_open" and is_title and not quoted:
                yield _Line(BlockKind.HEADING, content, starts[row], int(token.tag[1]))
            else:
                kind = BlockKind.QUOTE if quoted else BlockKind.ITEM if opens_item else BlockKind.PARAGRAPH
                yield from _paragraph(kind, content, text, starts[row : row + content.count("\n") + 1], depth)
            opens_item = False


def _paragraph(kind: BlockKind, content: str, source: str, starts: list[int], depth: int) -> list[_Line]:
    """One entry for each line, with wrapped lines joined."""
    lines: list[_Line] = []
    parts: list[list[str]] = []
    above = ""
    for raw, start in zip(content.split("\n"), starts, strict=True):
        text = raw.strip()
        if _is_wrapped(above, text):
            parts[-1].append(text)
        elif bullet := kind is not BlockKind.QUOTE and _OTHER_BULLET.match(text):
            lines.append(_Line(BlockKind.ITEM, "", start, max(depth, 1)))
            parts.append([text[bullet.end() :]])
        elif not lines:
            lines.append(_Line(kind, "", start, depth))
            parts.append([text])
        else:  # a line at the margin has left the item or the quote above it
            is_inside = source[start] in " \t>"
            own = BlockKind.QUOTE if kind is BlockKind.QUOTE and is_inside else BlockKind.PARAGRAPH
            lines.append(_Line(own, "", start, depth if is_inside else 0, continues=True))
            parts.append([text])
        above = text
    for line, pieces in zip(lines, parts, strict=True):
        line.text = " ".join(pieces)
    return lines


def _is_wrapped(above: str, line: str) -> bool:
    if len(above) not in _WRAPPED_WIDTHS or not (above[-1].isalnum() or above[-1] in ",`"):
        return False
    return _CONTINUATION.match(line) is not None and (line[0].islower() or line[0] in "`(")


class _Outline(Struct):
    """The headings and lead-ins that are open at the current line."""

    _closed_tags: frozenset[str]
    _headings: tuple[tuple[int, str], ...] = ()
    _leads: tuple[tuple[int, str], ...] = ()
    _after_lead_in: bool = False

    def place(self, line: _Line, spaced: bool) -> Block | None:
        """None for a line that holds only tags."""
        closings = 0
        if "<" in line.text and line.kind in (BlockKind.PARAGRAPH, BlockKind.ITEM):
            line.text, closings = self._without_tags(line.text)
        if line.kind is BlockKind.PARAGRAPH and not line.depth and (bold := _BOLD_LINE.fullmatch(line.text)):
            line = _Line(BlockKind.HEADING, bold[1], line.offset, _BOLD_LEVEL)
        if line.kind is BlockKind.HEADING:
            self._open(line.depth, line.text)
        leads = self._leads_of(line) if line.text and line.kind is not BlockKind.HEADING else ()
        headings = tuple([title for _, title in self._headings])
        for _ in range(closings):
            self._close_tag()
        if not line.text:
            return None
        return Block(line.kind, line.text, line.offset, headings, leads, line.info, line.cells, spaced)

    def _without_tags(self, text: str) -> tuple[str, int]:
        """Opens the tags at the start of the text. Returns the rest, and how many tags close at its end."""
        at, closings = 0, 0
        while (tag := TAG.match(text, at)) and not tag[1] and tag[2] in self._closed_tags:
            self._open(_TAG_LEVEL, re.sub("[_-]", " ", tag[2]))
            at = tag.end()
        text = text[at:].lstrip()
        names = [title for level, title in self._headings if level == _TAG_LEVEL]
        while names and (tag := _CLOSING_TAG.fullmatch(text, max(text.rfind("</"), 0))):
            if re.sub("[_-]", " ", tag[1]) != names.pop():
                break
            text, closings = text[: tag.start()].rstrip(), closings + 1
        return text, closings

    def _open(self, level: int, title: str) -> None:
        while level != _TAG_LEVEL and self._headings and self._headings[-1][0] >= level:
            self._headings = self._headings[:-1]
        self._headings = (*self._headings[-_DEEPEST:], (level, title))
        self._leads, self._after_lead_in = (), False

    def _close_tag(self) -> None:
        innermost = max([at for at, (level, _) in enumerate(self._headings) if level == _TAG_LEVEL], default=0)
        self._headings = self._headings[:innermost]
        self._leads, self._after_lead_in = (), False

    def _leads_of(self, line: _Line) -> tuple[str, ...]:
        # An item ranks between the prose that introduces its list and the prose inside it.
        is_item = line.kind is BlockKind.ITEM
        rank = 2 * line.depth - is_item
        if is_item or not self._after_lead_in:
            self._leads = tuple([lead for lead in self._leads if lead[0] < rank + line.continues])
        leads = tuple([text for _, text in self._leads])
        self._after_lead_in = line.kind is not BlockKind.CODE and is_lead_in(line.text)
        if is_item or self._after_lead_in:
            self._leads = (*[lead for lead in self._leads if lead[0] < rank], (rank, line.text))
        return leads
