"""Splits text into words, and stems English, Polish and Russian words with Snowball."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from rotgauge.text.caching import Memo

WORD = re.compile(r"\w+")
WITHOUT_DIACRITICS = str.maketrans("ąćęłńóśźżё", "acelnoszzе")
"""Polish letters alternate as a word inflects, and are often typed without their marks."""
_ASCII_WORDS = "".join(letter.lower() if WORD.match(letter) else " " for letter in map(chr, range(128)))
_ALGORITHMS = {"en": "english", "pl": "polish", "ru": "russian"}
_LONGEST_STEMMED = 40
_SHORTEST_ROOT = 4
_COMPARED_LETTERS = 5


@cache
def word_list(name: str) -> frozenset[str]:
    """One of the lists in `words.toml`."""
    return frozenset(tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))[name].split())


def words_in(text: str) -> list[str]:
    """The words in lower case. For ASCII this is several times quicker than the pattern."""
    return text.translate(_ASCII_WORDS).split() if text.isascii() else WORD.findall(text.lower())


def stem(word: str, language: str | None = None) -> str:
    """The Snowball stem of a lower-case word. With no language (`en`, `pl` or `ru`), its letters decide."""
    if language is None:
        if word.isascii():  # it may be English or Polish, so it loses the endings of both
            return stem(stem(word, "en"), "pl")
        language = "ru" if max(word) >= "\u0400" else "pl"
    import snowballstemmer  # type: ignore[import-untyped]  # imported late, since it loads every language

    # A stemmer has state, so threads cannot share one.
    return word if len(word) > _LONGEST_STEMMED else str(snowballstemmer.stemmer(_ALGORITHMS[language]).stemWord(word))


def root(word: str) -> str:
    """The start of a lower-case word that its inflected forms share, to search a text for."""
    own = stem(word)  # Snowball may change its last letter
    return word[: max(len(own) - (not word.startswith(own)), _SHORTEST_ROOT)]


def stems(text: str) -> frozenset[str]:
    """Short stems of the words that carry meaning, to compare two texts by. Numbers and ids stay whole."""
    return frozenset(map(_SHORT_STEMS.__getitem__, set(words_in(text)) - word_list("stop_words")))


def _short_stem(word: str) -> str:
    return root(word)[:_COMPARED_LETTERS].translate(WITHOUT_DIACRITICS) if word.isalpha() else word


_SHORT_STEMS = Memo(_short_stem)
