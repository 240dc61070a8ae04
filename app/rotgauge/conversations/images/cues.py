"""Finds the phrases that show whether a text comes with an image, such as "here is the next slide"."""

import re
from enum import Flag, auto
from functools import cache

from msgspec import Struct

from rotgauge.conversations.phrases import phrases
from rotgauge.model.hashing import digest
from rotgauge.text import sentences

IMAGE = 0
"""Stands for every word for an image, in any language and inflection."""

# People speak of an attachment at the start or the end of a message, and templates are told by their opening.
_EDGE = 500
_OPENING_WORDS = 24
_WORD = re.compile(r"[^\W\d_]+")
_CLAUSE_END = re.compile(r"[.!?\n;:,]")
_QUOTED = re.compile(r"```[^`]*```|\"[^\"\n]{0,200}\"|«[^»\n]{0,200}»|[„“][^”\n]{0,200}”")


class Cue(Flag):
    """A kind of phrase that suggests that a text comes with an image."""

    NONE = 0
    MENTIONS = auto()
    DELIVERS = auto()  # "here is a screenshot"
    FRESH = auto()  # "the next slide"
    ATTACHED = auto()  # "translate the attached photo"
    POINTS = auto()  # "and this one?"
    PLACEHOLDER = auto()  # "[image omitted]"
    BACK = auto()
    QUESTION = auto()
    FAILED = auto()


class Cues(Struct, frozen=True):
    """All that one text says about an image."""

    cues: Cue
    number: int | None
    """As in "slide 4"."""
    words: frozenset[int]


def read(text: str) -> Cues:
    head = text[:_EDGE].lower()
    edges = head + text[_EDGE:].lower() if len(text) <= 2 * _EDGE else f"{head}\n{text[-_EDGE:].lower()}"
    edges = edges.replace("’", "'")
    find = _patterns()
    cues = Cue.NONE
    if find["back"].search(edges):
        cues |= Cue.BACK
    if find["failed"].search(head[:120]):
        cues |= Cue.FAILED
    if "?" in edges:
        cues |= Cue.QUESTION
    if find["noun"].search(edges):
        cues |= Cue.MENTIONS
    if find["placeholder"].search(edges):
        cues |= Cue.PLACEHOLDER
    if find["points"].fullmatch(edges.strip()):
        cues |= Cue.POINTS
    # Without a word for an image only a short "here is another one" can present one.
    if Cue.MENTIONS in cues or len(edges) < _EDGE:
        for sentence in sentences.split(_QUOTED.sub(" ", edges).replace(";", "\n")):
            cues |= _presents(sentence)
    return Cues(cues, _number(edges) if Cue.MENTIONS in cues else None, words_of(head))


def words_of(text: str) -> frozenset[int]:
    """Short hashes of the opening words, without numbers."""
    is_noun = _patterns()["noun"].fullmatch
    words = _WORD.findall(text[:_EDGE].lower())[:_OPENING_WORDS]
    return frozenset(IMAGE if is_noun(word) else digest(word) % 0xFFFF + 1 for word in words)


def _number(text: str) -> int | None:
    find = _patterns()
    match = find["numbered"].search(text)
    if match is None:
        return None
    clause = _CLAUSE_END.split(text[: match.start()])[-1] + " " + _CLAUSE_END.split(text[match.end() :], maxsplit=1)[0]
    return None if find["unreal"].search(clause) else int(match[1])


def _presents(sentence: str) -> Cue:
    find = _patterns()
    for name, cue in (("delivers", Cue.DELIVERS), ("moves_on", Cue.FRESH), ("attached", Cue.ATTACHED)):
        match = find[name].search(sentence)
        if match is None or find["unreal"].search(sentence[: match.end()]):
            continue
        if find["fresh"].search(match[0]):
            return cue | Cue.FRESH
        if find["back"].search(_CLAUSE_END.split(sentence[match.end() :], maxsplit=1)[0]):
            continue
        if cue is Cue.ATTACHED and (sentence.endswith("?") or find["within"].search(sentence[: match.start()])):
            continue
        return cue
    return Cue.NONE


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    part = phrases()
    noun, fresh, filler = part["noun"], part["fresh"], part["filler"]
    ends = rf"(?=\s*(?:$|[^\w\s]|\d)|\s+{part['goes_on']}\b)"
    clause = rf"(?:^|[,:—–-]\s+)(?:{part['opener']},?\s+){{0,3}}"
    thing = rf"(?:(?:{filler}|{fresh})\s+){{0,4}}{noun}{ends}"
    next_thing = rf"(?:{filler}\s+)?{fresh}\s+(?:{filler}\s+)?{noun}{ends}"
    patterns = {
        "delivers": rf"{clause}{part['delivers']}\s+(?:{thing}|(?:the )?{fresh}(?: one)?\s*(?:$|[.!,]))"
        rf"|{clause}{part['names']}\s+(?:{next_thing}|{noun} \d)",
        "points": rf"(?:(?:{part['opener']}|what about|how about)[,.!]?\s+){{1,3}}"
        rf"(?:the )?{part['points']}(?: {noun})?\W*"
        rf"|(?:{part['asks']}\s+)?(?:the )?(?:this|{fresh}) one(?:,? (?:too|please|now))?\W*",
        "moves_on": rf"{clause}(?:{part['asks']}\s+)?{next_thing}",
        "attached": rf"\b{part['attached']}\s+(?:{fresh}\s+)?{noun}{ends}|\b{noun}(?: \d+)?(?: is| are)? attached\b",
        "within": rf"\b{part['within']}\s+(?:{filler}\s+)?$",
        "numbered": rf"\b{noun}\s*{part['number']}?\s*(\d{{1,4}})\b(?![x×])",
        "placeholder": rf"[\[(<]\s*(?:\d+ )?{noun}\b[^\])>\n]{{0,30}}\b{part['removed']}\b",
    }
    patterns |= {key: rf"\b{part[key]}\b" for key in ("noun", "fresh", "back", "unreal", "failed")}
    return {name: re.compile(pattern) for name, pattern in patterns.items()}
