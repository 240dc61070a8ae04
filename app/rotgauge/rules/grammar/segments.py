"""Finds the sentences that a prompt says in its own voice, each with the headings that it stands under.

Code blocks, block quotes, examples and pasted documents are left out: what they say is shown, not asked for.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec import Struct

from rotgauge.rules.grammar.lexicon import tags_in
from rotgauge.rules.grammar.material import BLOCK, FENCES, TAG, material_of, own_lines
from rotgauge.rules.grammar.tokens import QUOTE, any_has, tokenise

LONGEST_SENTENCE = 1200
LONG_PROMPT = 1000
_MOST_BEFORE = 6
_LONGEST_HEADING = 200
_DEEPEST = 8
_WRAPPED = 60
_WIDEST = 120
_LONGEST_JOINED = 2000
_PLAIN_LEVEL = 8
_RULES = ("===", "---")
_IN_ORDER = ("negation", "only", "modal", "copula", "format", "language", "casing", "standing", "you", "speaker")
_PLAIN_HEADING = re.compile(
    r"(?:\d{1,2}[.)] |[^\W\d_]{4,12} \d{1,2} ?[-–—.:] )?([^\W\d_]{2,20}(?:[ -][^\W\d_]{1,20}){0,2})|`\w{1,40}`"
)
_GOES_ON = re.compile(r" {0,8}+(?!\w{1,30}[:=]|[a-z]\))\w")
_HEADING = re.compile(r"(#{1,6})\s+(.+)|\*\*([^*]{1,80})\*\*:?$")
_BANNER = re.compile(r"[=-]{2,20} ?(\w[\w ]{0,40}?) ?[=-]{2,20}|\[([^\W\d_][^\W_]{0,20}(?: \w{1,20}){0,2})\]")
_BULLET = re.compile(r"(?:[-*+•–]|\d{1,3}[.)]|[a-z]\))\s+")
_CLOSING_TAG = re.compile(r"</([^\W\d][\w-]{0,40})>")
_MAY_BREAK = re.compile(r"""[.!?…:][*_"'”“»’`]{0,2}\s""")
_PLAIN_LINE = re.compile(r"[^\W\d_]{2}[^\n:<`~\"]*")
_MARK = re.compile("""["'“„«`‘.!?…:]""")
_BREAK = re.compile(rf"""(?:(?P<quote>{QUOTE})|(?P<stop>[.!?…][*_]{{0,2}}(?=\s))|(?P<colon>:(?=[*_]{{0,2}}\s)))""")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|np|tzn|tj|т\.е|напр|mr|mrs|dr|p\.s)|\.\.)\.$", re.IGNORECASE)
_BOUND = re.compile(r"\b(?:max|min|approx|maks|ok|макс|мин)\.$", re.IGNORECASE)
_LAST_BREAK = re.compile(r"(?<=[.!?:]) (?=[A-Z])")
_CAPITAL_NEXT = re.compile(r"\s{1,4}[A-ZĄĆĘŁŃÓŚŹŻА-Я]")


class Sentence(Struct, frozen=True, gc=False):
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
    text = unicodedata.normalize("NFC", text)  # a combining mark would cut a word in two
    if len(text) <= LONGEST_SENTENCE and _PLAIN_LINE.fullmatch(text) and "'''" not in text:
        parts = split(text.strip())[0]  # a line with no structure, as most of what users type is
        for at, part in enumerate(parts, 1):
            yield Sentence(part, 0, after=parts[at] if at < len(parts) else "")
        return
    outline = _Outline(frozenset(_CLOSING_TAG.findall(text)), len(text) > LONG_PROMPT)
    lines = _unwrapped(own_lines(text))
    last = len(lines) - 1
    for index, (start, raw) in enumerate(lines):
        line = outline.enter(raw, lines[index + 1][1] if index < last else "")
        if not line:
            continue
        is_item = (bullet := _BULLET.match(line)) is not None
        parts, opens_material = split(line[bullet.end() :] if bullet else line)
        frames = outline.frames(raw, is_item)
        hidden = outline.in_material(index == last)
        # Lines too long to have been wrapped are paragraphs, with or without a blank line between them.
        before = outline.prose if is_item or min(len(raw), len(lines[index - 1][1])) <= _WIDEST else ()
        if not hidden:
            for at, part in enumerate(parts):
                if len(part) <= LONGEST_SENTENCE:
                    after = parts[at + 1] if at + 1 < len(parts) else ""
                    items: tuple[str, ...] = ()
                    if not after and part.rstrip("*").endswith(":"):
                        after, items = _next_line(text, start + len(raw)), _list_at(text, start + len(raw))
                    # A list item is one thought, so its first sentence frames the others.
                    own = (parts[0],) if at and is_item and len(parts[0]) <= _LONGEST_HEADING else ()
                    after = after[:LONGEST_SENTENCE]
                    yield Sentence(part, start, frames + own, outline.section, after, items, before, outline.above)
                    before = (*before, part) if len(before) < _MOST_BEFORE else (before[0], *before[2:], part)
        if not is_item and line != outline.section:
            outline.prose = before
        if index == last and (hidden or opens_material) and (request := _closing_request(line, text)):
            yield Sentence(request, start)
        if parts:
            outline.leave(raw, parts[-1], is_item, opens_material)


def _unwrapped(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Joins the lines of a sentence that was wrapped at a margin. The result is as long as its source."""
    whole: list[tuple[int, str]] = []
    above = ""
    for start, line in lines:
        if len(above) >= _WRAPPED and _goes_on(above, line) and len(whole[-1][1]) < _LONGEST_JOINED:
            whole[-1] = (whole[-1][0], f"{whole[-1][1]} {line}")
        else:
            whole.append((start, line))
        above = line
    return whole


def _goes_on(above: str, line: str) -> bool:
    is_open = len(above) <= _WIDEST and (above[-1].isalnum() or above[-1] == ",") and above[0] != "#"
    return is_open and _GOES_ON.match(line) is not None and line.lstrip()[0].islower()


def _is_plain_heading(line: str, below: str) -> bool:
    """As "Quiz mode" is, alone on its line above a sentence or a list."""
    if not (heading := _PLAIN_HEADING.fullmatch(line)) or (heading[1] or "`")[0].islower():
        return False
    if not ((_BULLET.match(below) and not line[0].isdigit()) or (below[:1].isupper() and below.rstrip().endswith("."))):
        return False
    if line[0].isalpha() and heading.start(1) > 0:
        return True  # "Task 2 - Clause table"
    return _is_no_order(heading[1] or line)


def _is_title(line: str) -> bool:
    """As "PROGRESS UPDATES" is, between blank lines."""
    return (
        not line[0].islower()
        and (title := _PLAIN_HEADING.fullmatch(line)) is not None
        and _is_no_order(title[1] or line)
    )


def _is_no_order(title: str) -> bool:
    tokens = tokenise(title)[1]
    return not any_has(tokens, *_IN_ORDER) and (len(tokens) == 1 or tokens[-1].has("case") or not tokens[0].has("verb"))


def _closing_request(line: str, text: str) -> str:
    """The last sentence after pasted material, if it speaks of "your answer" and the material is no prompt."""
    last = _LAST_BREAK.split(line[-LONGEST_SENTENCE:])[-1]
    tokens = tokenise(last)[1]
    if not any(token.has("own") and any_has(tokens[at + 1 : at + 3], "noun.reply") for at, token in enumerate(tokens)):
        return ""
    return (
        ""
        if last.endswith(":") or not tags_in(text[:200]).isdisjoint(("material.report", "material.example"))
        else last
    )


class _Outline:
    """Where a line stands among headings, tags and lists."""

    def __init__(self, closed: frozenset[str], is_long: bool) -> None:
        self._closed, self._is_long = closed, is_long
        self.prose: tuple[str, ...] = ()
        self.above = ""
        self._headings: list[tuple[int, str]] = []
        self._leads: list[tuple[int, str]] = []
        self._titles: tuple[str, ...] = ()
        self._under_material = False
        self.section = ""
        self._material: str | None = None
        self._material_began = False
        self._after_blank = False
        self._lead_is_fresh = False

    def enter(self, raw: str, below: str) -> str:
        """The line's prose, once its structure is taken in."""
        line = raw.strip()
        if self._is_long and line[:3] in _RULES:  # a line drawn across parts as a blank one does
            line = line.strip("=-") and line
        if not line:
            if not (self._after_blank or self._lead_is_fresh):
                self.above, self.prose = self.prose[0] if len(self.prose) == 1 and not self._leads else "", ()
            self._after_blank = True
            if self._headings and self._headings[-1][0] == _PLAIN_LEVEL:  # it heads one paragraph
                self._headings.pop()
                self._note_headings()
            if self._material == "example" and self._material_began:
                self._material = None
            return ""
        if self._material and not self._material_began:
            if line == BLOCK:
                self._material = None
            elif _BULLET.match(line):
                self._material = "example"  # a list shows where it ends
        if line[0] == "<" and (tag := TAG.fullmatch(line)):
            if not tag[1] and tag[2] not in self._closed:
                return ""  # a placeholder, which would hide the rest of the text
            self._leads.clear()
            self._material = None
            if tag[1]:
                self._close_tag()
            else:
                self._headings = [*self._headings[-_DEEPEST:], (0, re.sub("[_-]", " ", tag[2]))]
            self._note_headings()
            return ""
        if line[0] in "=[-" and (banner := _BANNER.fullmatch(line)):
            line = f"**{banner[1] or banner[2]}**"
        elif (
            self._is_long and self._after_blank and not (below.strip("=- ") or self._lead_is_fresh) and _is_title(line)
        ):
            line = f"**{line}**"
        if line[0] in "#*" and len(line) <= _LONGEST_HEADING and (heading := _HEADING.match(line)):
            level = len(heading[1]) if heading[1] else 7
            while self._headings and self._headings[-1][0] >= level:
                self._headings.pop()
            title = heading[2] or heading[3]
            self._leads.clear()
            if self._material == "example" or (self._material_began and "generic" in tags_in(title)):
                self._material = None
            if heading[1] or not title.endswith((".", "!")):
                self._headings.append((level, title))
            self._note_headings()
            return title
        if self._after_blank and not self._lead_is_fresh and _is_plain_heading(line, below):
            self._leads.clear()
            self._headings.append((_PLAIN_LEVEL, line))
            self._note_headings()
        return line

    def frames(self, raw: str, is_item: bool) -> tuple[str, ...]:
        if not self._leads:
            return self._titles
        # A line at the margin that begins a sentence does not go on with the item above it.
        # Only a long line is wrapped.
        if raw[:1].isupper():
            above = self._leads[-1][1]
            is_short = len(above) < _WRAPPED and not above.rstrip("*_").endswith(":")
            if (is_short or above.endswith((".", "!"))) and not above.endswith(","):
                self._leads = [lead for lead in self._leads if lead[0] == 0]
        if is_item or (self._after_blank and not self._lead_is_fresh):
            depth = _depth(raw, is_item)
            while self._leads and self._leads[-1][0] >= depth:
                self._leads.pop()
        return (*self._titles, *[title for _, title in self._leads]) if self._leads else self._titles

    def in_material(self, is_last: bool) -> bool:
        # A pasted document has no marked end, but a request often follows it, in a last line of its own.
        if self._material == "document" and is_last and self._material_began and self._after_blank:
            self._material = None
        self._material_began = True
        return self._material is not None or self._under_material

    def leave(self, raw: str, last: str, is_item: bool, opens_material: str | None) -> None:
        is_lead = last.rstrip("*_").endswith(":")
        self._after_blank, self._lead_is_fresh = False, is_lead
        if (is_item or is_lead) and len(last) <= _LONGEST_HEADING:
            depth = _depth(raw, is_item)
            if self._leads:
                self._leads = [lead for lead in self._leads[-_DEEPEST:] if lead[0] < depth]
            self._leads.append((depth, last))
        if opens_material and is_lead and self._material is None:
            self._material, self._material_began = opens_material, False

    def _note_headings(self) -> None:
        self.above, self.prose = "", ()
        self._titles = tuple([title for _, title in self._headings])
        self._under_material = any(map(material_of, self._titles))
        self.section = self._titles[-1] if self._titles else ""

    def _close_tag(self) -> None:
        while self._headings and self._headings.pop()[0]:
            pass


def _depth(raw: str, is_item: bool) -> int:
    return 2 * (len(raw) - len(raw.lstrip())) + is_item


def _next_line(text: str, start: int) -> str:
    lines = (line.strip() for line in text[start : start + LONGEST_SENTENCE].split("\n"))
    return next((line for line in lines if line and not line.startswith(FENCES)), "")


def _list_at(text: str, start: int) -> tuple[str, ...]:
    lines = text[start : start + LONGEST_SENTENCE].strip().split("\n")
    return tuple(takewhile(_BULLET.match, map(str.strip, lines)))


def split(line: str, through_material: bool = False) -> tuple[list[str], str | None]:
    """A line's sentences, up to the colon that opens an example or a document, and which of the two that is."""
    if not line.rstrip("*_").endswith(":") and not _may_break(line):
        return [line.strip()] if line.strip() else [], None  # most lines are one sentence
    parts: list[str] = []
    start = 0
    at = 0
    # A search for the marks alone skips over words far faster than the whole pattern does.
    while mark := _MARK.search(line, at):
        match = _BREAK.match(line, mark.start())
        at = end = (match or mark).end()
        if match is None:
            continue
        if match.lastgroup == "colon":
            if not through_material and end - start <= _LONGEST_HEADING and (material := material_of(line[start:end])):
                return [*parts, line[start:end].strip() + ("…" if line[end:].strip("*_ ") else "")], material
            continue
        if match.lastgroup == "quote" and not (line[end - 2] in ".!?" and _CAPITAL_NEXT.match(line, end)):
            continue
        is_bound = line[end + 1 : end + 2].isdigit() and _BOUND.search(line, max(start, end - 8), end)
        if not is_bound and not _ABBREVIATION.search(line, max(start, end - 6), end):
            parts.append(line[start:end].strip())
            start = end
    if rest := line[start:].strip():
        parts.append(rest)
    is_lead = rest.rstrip("*_").endswith(":") and len(rest) <= _LONGEST_HEADING
    return parts, material_of(rest) if is_lead else None


def _may_break(line: str) -> bool:
    # A search for one character is many times faster than one for any of several.
    inner = line[:-1]
    has_mark = "." in inner or ":" in inner or "!" in inner or "?" in inner or "…" in inner
    return has_mark and _MAY_BREAK.search(line) is not None
