"""Finds runs of machine-made records, as JSON or key=value, in a text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

MIN_RECORDS = 20
"""With no label to say so, this many records of one shape are a program's output, not an example."""
_UNIFORM = 0.85
_MAX_GAP = 160
_MAX_MEAN_GAP = 40
# A question next to the records can name a few fields itself: "what became of id=17?"
_EDGE = 3

_FIELD = re.compile(
    r"""(?:["'](?P<quoted>\w[\w .-]{0,40}+)\\?["']\s?:\s?|(?<![\w.?&/-])(?P<bare>[^\W\d][\w.-]{0,40}+)=(?!=))"""
    r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|\[[^\[\]{}]*+\]|[^\s,;|{}\[\]]*+)"""
)
_CLOSERS = re.compile(r"(?:\s*+[\]})]|[,;|.\"])*+")
_PROSE = re.compile(r"[^\W\d_]{2,}+,? [^\W\d_]++,? [^\W\d_]|\?")
_SHORTEST_ASIDE = 12
_BETWEEN_LISTS = re.compile(r"\s*+\}\s*+\]\s++[^\W\d_]++,? [^\[\]{}]*[.!?:'\"]\s++\[\s*+\{\s*+")
_CODE = re.compile(r"\w\(|<\w+ ")


def runs(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each long run."""
    if text.count("=") + text.count('":') + text.count("':") < MIN_RECORDS:
        return
    for fields in _clusters(text, 0, len(text)):
        if len(fields) >= MIN_RECORDS and _are_records(text, fields):
            fields = _without_prose(text, fields)
            yield _opening(text, fields[0].start()), _closing(text, fields[-1].end())


def data_end(text: str, start: int, end: int) -> int | None:
    """Where the data that opens `text[start:end]` stops; None if it does not open with data."""
    if not _FIELD.search(text, start, min(end, start + _MAX_GAP)):
        return None
    fields = next(_clusters(text, start, end))
    if _PROSE.search(text, start, fields[0].start()):
        return None
    return min(end, _closing(text, _without_prose(text, fields, leading=False)[-1].end()))


def _clusters(text: str, start: int, end: int) -> Iterator[list[re.Match[str]]]:
    fields: list[re.Match[str]] = []
    for field in _FIELD.finditer(text, start, end):
        if fields and _is_break(text, fields[-1].end(), field.start()):
            yield fields
            fields = []
        fields.append(field)
    if fields:
        yield fields


def _is_break(text: str, start: int, end: int) -> bool:
    """A long gap, or a sentence between two lists. That one is outside any JSON value, so no record says it."""
    if end - start > _MAX_GAP:
        return True
    return end - start > _SHORTEST_ASIDE and _BETWEEN_LISTS.fullmatch(text, start, end) is not None


def _are_records(text: str, fields: list[re.Match[str]]) -> bool:
    """Records repeat their keys, unlike a configuration file, and little stands between them, unlike prose or code."""
    keys = Counter(field["quoted"] or field["bare"] for field in fields)
    repeats = max(keys.values())
    if repeats < MIN_RECORDS or sum(n for n in keys.values() if n * 2 >= MIN_RECORDS) < _UNIFORM * len(fields):
        return False
    between = "\0".join(text[before.end() : after.start()] for before, after in pairwise(fields))
    dense = len(between) - between.count(" ") <= _MAX_MEAN_GAP * len(fields)
    is_code = fields[len(fields) // 2]["bare"] and len(_CODE.findall(between)) * 2 >= repeats
    return dense and not is_code


def _without_prose(text: str, fields: list[re.Match[str]], leading: bool = True) -> list[re.Match[str]]:
    # Values can be prose too, so only a gap longer than those inside the run counts.
    usual = max((after.start() - before.end() for before, after in pairwise(fields[_EDGE:-_EDGE])), default=0)

    def follows_prose(index: int) -> bool:
        gap = text[fields[index - 1].end() : fields[index].start()]
        return fields[index - 1][0].endswith("?") or (len(gap) > usual and bool(_PROSE.search(gap)))

    last = len(fields)
    stop = next((i for i in range(max(1, last - _EDGE), last) if follows_prose(i)), last)
    first = next((i for i in range(min(_EDGE, stop - 1), 0, -1) if leading and follows_prose(i)), 0)
    return fields[first:stop]


def _opening(text: str, at: int) -> int:
    before = text[max(0, at - _MAX_GAP) : at]
    return at - len(before[len(before.rstrip("[{ \t\r\n")) :].lstrip())


def _closing(text: str, at: int) -> int:
    match = _CLOSERS.match(text, at)
    return match.end() if match else at
