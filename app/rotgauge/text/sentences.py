"""Splits text into sentences. Quotations, `code spans` and abbreviations stay whole, and a line break ends one."""

import re
from collections.abc import Iterator

from rotgauge.text.words import word_list

# Every repetition has a bound, so a mark that is never closed costs constant time.
QUOTE = (
    r"""(?<!\w)"[^"\n]{1,400}"|[“„][^“”"\n]{1,400}[”“"]|«[^«»\n]{1,400}»|`[^`\n]{1,400}`"""
    r"""|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)"""
)
"""A pattern for a quotation or a code span, with its marks."""
# A search for the marks alone skips over words far faster than the whole pattern does.
_MARK = re.compile(r"""["'“„«`‘.!?…\n](?<!\w["'‘])(?<![.!?…](?=[^\s*_]))""")
_BREAK = re.compile(rf"(?P<quote>{QUOTE})|[.!?…][*_]{{0,2}}(?=\s)|\n")
_NEXT_WORD = re.compile(r"\s{1,4}(\S)")
_LONGEST_ABBREVIATION = 8


def _ending_in(name: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(word_list(name))))})\.$", re.IGNORECASE)


_ABBREVIATION = _ending_in("abbreviations")
_BEFORE_NUMBER = _ending_in("abbreviations_before_numbers")


def split(text: str) -> list[str]:
    """The sentences, without the space around them."""
    return [sentence for start, end in spans(text) if (sentence := text[start:end].strip())]


def spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. Together they cover the text, so some hold only space."""
    start = at = 0
    while mark := _MARK.search(text, at):
        match = _BREAK.match(text, mark.start())
        at = (match or mark).end()
        if match and _ends_sentence(match):
            yield start, at
            start = at
    if start < len(text):
        yield start, len(text)


def around(text: str, at: int, reach: int) -> tuple[int, int]:
    """The span of the sentence that holds this index, cut to `reach` characters on each side."""
    floor = max(at - reach, 0)
    found = ((floor + start, floor + end) for start, end in spans(text[floor : at + reach]))
    return next((span for span in found if span[1] > at), (at, at))


def _ends_sentence(match: re.Match[str]) -> bool:
    text, end = match.string, match.end()
    if match["quote"]:
        return text[end - 2] in ".!?" and text[end - 1] != "`" and _next_letter(text, end).isupper()
    if text[end - 1] != ".":
        return True
    tail = max(end - _LONGEST_ABBREVIATION, 0)
    if text.endswith("...", 0, end) or _ABBREVIATION.search(text, tail, end):
        return False
    return not (_next_letter(text, end).isdigit() and _BEFORE_NUMBER.search(text, tail, end))


def _next_letter(text: str, at: int) -> str:
    return word[1] if (word := _NEXT_WORD.match(text, at)) else ""
