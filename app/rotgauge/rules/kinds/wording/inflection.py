"""Counts a word or phrase in a text, as it is written and in its other forms."""

import re
from typing import NamedTuple

from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.text.caching import short_cache
from rotgauge.text.words import WORD, root

_LONGEST_ENDING = 7
_UNSPACED = "\u0e00"


class Count(NamedTuple):
    exact: int
    inflected: int
    """In any regular form, the exact one among them."""


def count(phrase: str, text: str) -> Count:
    """Both are folded."""
    forms, endings = _forms(phrase)
    exact = inflected = 0
    for match in forms.finditer(text):
        found = match.groups()
        exact += found == endings
        inflected += all(
            own == wanted or not own or pattern("ending").fullmatch(own)
            for own, wanted in zip(found, endings, strict=True)
        )
    return Count(exact, inflected)


def may_hold(phrase: str, text: str) -> bool:
    """A form that no ending explains may be there: inside a longer word, or with a changed stem."""
    if pattern("letters").search(text):
        return phrase in text or all(_skeleton(word).search(text) for word in WORD.findall(phrase))
    return phrase in text or (" " not in phrase and _uninflected(phrase) in text)


def _uninflected(word: str) -> str:
    """Without its ending. A suffix that makes another word stays, as in "adoption"."""
    start = root(word)
    return start if pattern("ending").fullmatch(word, len(start)) else word


def _skeleton(word: str) -> re.Pattern[str]:
    """The word's opening consonants, since Polish and Russian vowels come and go as a word inflects."""
    vowel = pattern("vowels")
    opening = word[: max(2, len(word) - 3)] if vowel.match(word[-1]) else word[: max(4, len(word) - 2)]
    consonants = [*vowel.sub("", opening[1:])[:3]] or [opening[1:]]
    return re.compile(r"\b" + f"{vowel.pattern}{{0,2}}".join(map(re.escape, [word[0], *consonants])))


@short_cache(512)
def _forms(phrase: str) -> tuple[re.Pattern[str], tuple[str, ...]]:
    parts, endings = [], []
    for word in phrase.split():
        if word[-1].isalpha() and word[-1] < _UNSPACED:
            stem = _uninflected(word)
            parts.append(rf"{re.escape(stem)}([^\W_]{{0,{_LONGEST_ENDING}}}+)(?![^\W_])")
            endings.append(word[len(stem) :])
        else:
            parts.append(re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else ""))
    opening = r"(?<![^\W_])" if phrase[:1].isalnum() and phrase[0] < _UNSPACED else ""
    return re.compile(opening + r"[\s*_]{1,8}".join(parts)), tuple(endings)
