"""Counts a word or phrase in a text, as it is written and in its other forms."""

import re
from typing import NamedTuple

from rotgauge.text.caching import short_cache

_WRITTEN_ENDINGS = """
    s es ed d ing ly er ers est ies ied 's ’s a ą e ę i o u y ie em om ów ami ach owi owie ego emu ej ym im ych ich
    ymi imi ia iu iem ią ii ć ł ła ło li ły m sz my cie ją j а я у ю е и ы о ь й ой ей ом ем ам ям ах ях ов ев ами
    ями ью ия ии ию ие ий ый ая яя ое ее ые ого его ому ему ым им ую юю ых их ыми ими ией ием иям иях ть л ла ло ли
    ет ют ут ит ят ешь ишь
"""
_ENDINGS = frozenset(_WRITTEN_ENDINGS.split())
_LONGEST_ENDING = 4
_SHORTEST_STEM = 3
_SLAVIC = re.compile("[ąćęłńśźżа-я]")
_UNSPACED = "\u0e00"


class Count(NamedTuple):
    exact: int
    inflected: int
    """In any regular form, the exact one among them."""


def fold(text: str) -> str:
    return text.casefold().replace("ё", "е").replace("’", "'")


def count(phrase: str, text: str) -> Count:
    """Both are folded."""
    pattern, endings = _pattern(phrase)
    exact = inflected = 0
    for match in pattern.finditer(text):
        found = match.groups()
        exact += found == endings
        inflected += all(
            own == wanted or not own or own in _ENDINGS for own, wanted in zip(found, endings, strict=True)
        )
    return Count(exact, inflected)


def may_hold(phrase: str, text: str) -> bool:
    """A form that no ending explains may be there: inside a longer word, or with a changed stem (ręka, ręce)."""
    if phrase in text:
        return True
    if not _SLAVIC.search(text):
        return all(_stem(word) in text for word in phrase.split()) and " " not in phrase
    return all(_root(word).search(text) for word in re.findall(r"\w+", phrase))


def _stem(word: str) -> str:
    for length in (2, 1):
        ending = word[-length:]
        if (
            len(word) - length >= _SHORTEST_STEM
            and ending in _ENDINGS
            and (ending[-1] in "aeiouyąę" or not word.isascii())
        ):
            return word[:-length]
    return word


@short_cache(512)
def _pattern(phrase: str) -> tuple[re.Pattern[str], tuple[str, ...]]:
    parts, endings = [], []
    for word in phrase.split():
        if word[-1].isalpha() and word[-1] < _UNSPACED:
            stem = _stem(word)
            parts.append(rf"{re.escape(stem)}([^\W_]{{0,{_LONGEST_ENDING}}}+)(?![^\W_])")
            endings.append(word[len(stem) :])
        else:
            parts.append(re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else ""))
    opening = r"(?<![^\W_])" if phrase[:1].isalnum() and phrase[0] < _UNSPACED else ""
    return re.compile(opening + r"[\s*_]{1,8}".join(parts)), tuple(endings)


@short_cache(512)
def _root(word: str) -> re.Pattern[str]:
    """The word's opening consonants, since vowels come and go (pies, psa; день, дня)."""
    vowels = "aąeęioóuyаеиоуыэюяь"
    opening = word[: max(2, len(word) - 3)] if word[-1] in vowels else word[: max(4, len(word) - 2)]
    consonants = [re.escape(letter) for letter in opening[1:] if letter not in vowels][:3] or [re.escape(opening[1:])]
    return re.compile(r"\b" + f"[{vowels}]{{0,2}}".join([re.escape(word[0]), *consonants]))
