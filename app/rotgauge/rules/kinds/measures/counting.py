"""Counts a reply in each unit. People count differently, so each function gives several counts, the plainest first."""

import re
from collections.abc import Callable

from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.reply_text import ReplyText

Counts = tuple[int, ...]

_WORD = re.compile(r"\w+")
_SPACED_WORD = re.compile(r"\w\S*")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff]")
_STOP = re.compile(r"""[.!?…][)"'”»*_]{0,3}(?=\s|\Z)|[。！？।؟]""")
_SURE_STOP = pattern("capital", r"""(?:[\w)]{2}\.|[!?])[)"'”»*_]{0,3}(?: {0,4}\n| {1,4}["“«*]{0,2}{})|[。！？।]""")
_NO_STOP = re.compile(
    r"(?im)^[ \t#*]{0,8}\d{1,3}\.|\b(?:mrs?|ms|dr|st|vs|e\.g|i\.e|np|tzw|inc|ltd|fig|approx|prof|[^\W\d_])\."
)
_BULLET = re.compile(r"^([ \t]{0,16})(?:([-*+•–—])|\*{0,2}\d{1,3}[.)]\*{0,2})[ \t]++(?![*-] [*-])\S", re.MULTILINE)
_DIVIDER = re.compile(r"^[ \t]{0,8}(?:[*_=-] ?){3,}+\r?$", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_HEADING = re.compile(r"^(?:(#{1,6}) \S.*|\*\*[^*\n]{1,100}\*\*:?|[^\n.]{1,60}:|<<.{1,200}>>)[ \r]{0,4}$", re.MULTILINE)
_NUMBERED = re.compile(r"^[#* \t\"]{0,8}([^\W\d_]{3,12}) (\d{1,2}|[IVX]{1,4})\b", re.MULTILINE)
_HIGHLIGHT = re.compile(r"\*{1,3}[^\s*][^\n*]{0,600}+\*{1,3}|(?<!\w)_{1,2}[^\s_][^\n_]{0,600}+_{1,2}(?!\w)")
_EMPHASIS_OPENS = re.compile(r"(?<![\w*.,!?])\*{1,3}+(?=[^\s*.,:;!?])")
_SQUARE = re.compile(r"\[[^\[\]\n]{1,200}+\](?!\()")
_OTHER_BLANK = re.compile(r"\{[^{}\n]{1,60}+\}|(?<!<)<[^<>\n]{1,60}+>|_{3,}+")
_FENCE = re.compile(r"^[ \t]{0,16}(?:```|~~~)", re.MULTILINE)
_LONGEST_ASIDE = 200


def _blocks(text: str) -> list[str]:
    return [block for part in _BLANK_LINE.split(_DIVIDER.sub("\n", text)) if _WORD.search(block := part.strip())]


def _core(reply: ReplyText) -> str:
    """The prose without code, headings, and a line that only introduces it ("Here is the poem:")."""
    first, _, rest = reply.without_code.partition("\n")
    text = rest if first.rstrip().endswith(":") and len(first) <= _LONGEST_ASIDE else reply.without_code
    return _HEADING.sub("", text).strip() or reply.unfenced


def characters(reply: ReplyText) -> Counts:
    text = reply.text
    return len(text), len("".join(_core(reply).split()))


def words(reply: ReplyText) -> Counts:
    if _UNSPACED_SCRIPT.search(reply.text[:200]):
        return ()
    text = reply.text
    core = _BULLET.sub(lambda match: match[0][-1], _core(reply))
    return len(_SPACED_WORD.findall(text)), len(_WORD.findall(text)), len(_SPACED_WORD.findall(core))


def sentences(reply: ReplyText) -> Counts:
    """The most takes each line of verse or of a list as a sentence. The fewest takes only the plain full stops."""
    text, core = reply.unfenced, _NO_STOP.sub("", _core(reply))
    lines = [line.rstrip() for line in text.split("\n") if _WORD.search(line)]
    most = sum(len(_STOP.findall(line)) + (not _STOP.search(line[-4:])) for line in lines)
    return max(len(_STOP.findall(core)), 1), most, len(_SURE_STOP.findall(core.rstrip("。！？।"))) + 1


def paragraphs(reply: ReplyText) -> Counts:
    blocks = _blocks(_core(reply))
    prose = [block for block in blocks if not _BULLET.match(block) and len(block.split(None, 8)) > 8]
    counts = [len(blocks), len(_blocks(reply.text)), len(prose) or len(blocks)]
    if len(blocks) == 1:
        counts.append(sum(bool(_STOP.search(line.rstrip()[-4:])) for line in blocks[0].split("\n")) or 1)
    if _DIVIDER.search(reply.text):
        counts.append(sum(bool(part.strip()) for part in _DIVIDER.split(reply.text)))
    return tuple(counts)


def divided(reply: ReplyText, divider: str) -> Counts:
    """The parts between dividers, with and without a line that only introduces them."""
    mark = " ?".join(map(re.escape, divider))
    parts = [part.strip() for part in re.split(mark, reply.text) if _WORD.search(part)]
    introduced = len(parts) > 1 and parts[0].endswith(":") and "\n" not in parts[0]
    return len(parts), len(parts) - introduced


def labelled(reply: ReplyText, label: str) -> Counts:
    """The parts that open with the label and a number: all of them, and those with different numbers."""
    numbers = re.findall(rf"(?i:\b{re.escape(label)})[ :*]{{0,4}}(\d{{1,3}}|[IVX]{{1,5}}\b|[A-Z]\b)", reply.text)
    return len(set(numbers)), len(numbers)


def lines(reply: ReplyText) -> Counts:
    return tuple(sum(bool(line.strip()) for line in text.split("\n")) for text in (reply.unfenced, _core(reply)))


def bullets(reply: ReplyText) -> Counts:
    found = _BULLET.findall(reply.without_code or reply.unfenced)
    margin = min((len(indent) for indent, _ in found), default=0)
    marked = sum(bool(mark) for _, mark in found)
    return marked or len(found), len(found), sum(len(indent) == margin for indent, _ in found)


def items(reply: ReplyText) -> Counts:
    """Items can be run into prose or stand under headings, and then cannot be counted."""
    counts = bullets(reply)
    return (*counts, *filter(None, sections(reply)[:1])) if counts[0] else ()


def sections(reply: ReplyText) -> Counts:
    text = reply.unfenced
    levels = _HEADING.findall(text)
    numbered = len(set(_NUMBERED.findall(text)))
    counts = [numbered] if numbered else []
    counts += [levels.count(level) for level in dict.fromkeys(levels)]
    if not counts or _DIVIDER.search(text):
        counts += paragraphs(reply)
    return (*counts, len(levels)) if levels else tuple(counts)


def code_blocks(reply: ReplyText) -> Counts:
    return (len(_FENCE.findall(reply.text)) + 1) // 2, len(reply.code_blocks)


def highlights(reply: ReplyText) -> Counts:
    flat = len(_HIGHLIGHT.findall(reply.text))
    return flat, max(flat, len(_EMPHASIS_OPENS.findall(reply.text)))  # one can stand inside another


def placeholders(reply: ReplyText) -> Counts:
    square = len(_SQUARE.findall(reply.text))
    return square, square + len(_OTHER_BLANK.findall(reply.text))


COUNTERS: dict[str, Callable[[ReplyText], Counts]] = {
    "characters": characters,
    "words": words,
    "sentences": sentences,
    "paragraphs": paragraphs,
    "lines": lines,
    "bullets": bullets,
    "items": items,
    "sections": sections,
    "answers": lambda _: (),
    "code-blocks": code_blocks,
    "highlights": highlights,
    "placeholders": placeholders,
}
