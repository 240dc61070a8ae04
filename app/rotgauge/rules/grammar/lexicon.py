"""Loads `lexicon/LANGUAGE/*.toml`, which give words and phrases their tags.

A key is a tag, and its value lists entries between commas. `reply = "respond"` under `[verb]` gives that word the tags
`verb.reply` and `verb`. `pisz(|cie)` stands for both forms, `odpowied*` for a stem and `*ć` for an ending. An entry of
several words becomes one token, which has that entry's tags alone; the longest entry wins.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

LANGUAGES = ("en", "pl", "ru")
NO_TAGS: frozenset[str] = frozenset()
WORD = r"[^\W\d_]{1,40}(?:['’][^\W\d_]{1,3}(?!\w))?"
_WORDS = re.compile(WORD)
_CHOICE = re.compile(r"\(([^()]*)\)")
_CACHED_WORDS = 20_000


class Phrase(NamedTuple):
    words: tuple[str, ...]
    tags: frozenset[str]

    def stands_at(self, words: Sequence[str], index: int) -> bool:
        if index + len(self.words) > len(words):
            return False
        for at, wanted in enumerate(self.words, index):
            if words[at] != wanted and not (wanted[-1] == "*" and words[at].startswith(wanted[:-1])):
                return False
        return True


class Meaning(NamedTuple):
    tags: frozenset[str]
    phrases: tuple[Phrase, ...]
    """Those that begin with this word, longest first."""


class Lexicon:
    def __init__(self, entries: Mapping[str, set[str]]) -> None:
        self.entries = entries
        self._phrases: dict[str, list[Phrase]] = defaultdict(list)
        for entry, tags in entries.items():
            if " " in entry:
                words = tuple(entry.split())
                self._phrases[words[0]].append(Phrase(words, frozenset(tags)))
        self.look_up = lru_cache(_CACHED_WORDS)(self._look_up)

    def _look_up(self, word: str) -> Meaning:
        keys = _keys(word)
        tags = NO_TAGS.union(*[self.entries[key] for key in keys if key in self.entries])
        phrases = [phrase for key in keys if key in self._phrases for phrase in self._phrases[key]]
        return Meaning(tags, tuple(sorted(phrases, key=lambda phrase: -len(phrase.words))))


def fold(text: str) -> str:
    """The form in which words are looked up."""
    return text.lower().replace("’", "'").replace("ё", "е")


@cache
def lexicon(language: str) -> Lexicon:
    entries: dict[str, set[str]] = defaultdict(set)
    for folder in ("common", language):
        for file in files("rotgauge.rules").joinpath("lexicon", folder).iterdir():
            if file.name.endswith(".toml"):
                for entry, tags in _entries(tomllib.loads(file.read_text("utf-8")), ()):
                    entries[entry].update(tags)
    return Lexicon(dict(entries))


def tags_in(text: str) -> frozenset[str]:
    """Every tag that a token of this text might have, in any language. Far cheaper than tokenising it."""
    return NO_TAGS.union(*set(map(_hints, set(_WORDS.findall(fold(text))))))


@cache
def phrases_of(tag: str) -> tuple[str, ...]:
    """The entries that have a tag, in all languages."""
    return tuple(sorted({e for code in LANGUAGES for e, tags in lexicon(code).entries.items() if tag in tags}))


def _keys(word: str) -> list[str]:
    """The entries that would match a word: itself, its stems and its endings."""
    stems = [word[:length] + "*" for length in range(3, len(word) + 1)]
    return [word, *stems, *["*" + word[-length:] for length in range(1, min(len(word) - 1, 5))]]


@cache
def _hint_index() -> dict[str, set[str]]:
    """A phrase is filed under its longest word, which is likely to be its rarest."""
    index: dict[str, set[str]] = defaultdict(set)
    for code in LANGUAGES:
        for entry, tags in lexicon(code).entries.items():
            index[max(entry.split(), key=len)].update(tags)
    return dict(index)


@lru_cache(_CACHED_WORDS)
def _hints(word: str) -> frozenset[str]:
    index = _hint_index()
    found = [index[key] for key in _keys(word) if key in index]
    return NO_TAGS.union(*found) if found else NO_TAGS


def _entries(table: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for key, value in table.items():
        tags = (*above, f"{above[-1]}.{key}" if above else key)
        if isinstance(value, dict):
            yield from _entries(value, tags)
            continue
        for written in fold(value).split(","):
            choices = [part.split("|") for part in _CHOICE.split(written)]
            for parts in product(*choices):
                if entry := " ".join("".join(parts).split()):
                    yield entry, tags
