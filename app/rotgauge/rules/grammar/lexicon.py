"""Loads `lexicon/LANGUAGE/*.toml`, which give words and phrases their tags.

A key is a tag, and its value lists entries between commas. `reply = "respond"` under `[verb]` gives that word the tags
`verb.reply` and `verb`. `line(|s)` stands for both forms, `separat*` for a stem and `*ing` for an ending. An entry of
several words becomes one token, which has that entry's tags alone; the longest entry wins.

`lexicon/patterns.toml` has the regular expressions that hold words.

Some tags steer the parser. `handling` marks a verb that does something to a reply other than write it ("save"). A
heading of only `generic` or `conduct` words names no subject, so the rules under it are tested. `unjoined` stops a
shorter entry from matching. Tag a thing that is not the reply as `noun.artifact` or `noun.part`.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

from rotgauge.text.caching import Memo, interned
from rotgauge.text.words import WITHOUT_DIACRITICS

LANGUAGES = ("en", "pl", "ru")
NO_TAGS: frozenset[str] = frozenset()
_CHOICE = re.compile(r"\(([^()]*)\)")
_LETTERS = re.compile(r"[\w*]+")
_SHORTEST_UNMARKED = 4
SHORTEST_STEM = 3


class Phrase(NamedTuple):
    """A lexicon entry of several words."""

    words: tuple[str, ...]
    tags: frozenset[str]

    def stands_at(self, words: Sequence[str], index: int) -> bool:
        if index + len(self.words) > len(words):
            return False
        for at, wanted in enumerate(self.words, index):
            if words[at] != wanted and not (wanted[-1] == "*" and words[at].startswith(wanted[:-1])):
                return False
        return True


class Lexicon:
    """The entries of one language."""

    def __init__(self, entries: Mapping[str, set[str]]) -> None:
        self.entries = entries
        self._phrases: dict[str, list[Phrase]] = defaultdict(list)
        self._by_longest_word: dict[str, set[str]] = defaultdict(set)
        for entry, tags in entries.items():
            self._by_longest_word[max(_LETTERS.findall(entry) or [entry], key=len)].update(tags)
            if " " in entry:
                self._phrases[entry.partition(" ")[0]].append(Phrase(tuple(entry.split()), frozenset(tags)))
        self._stem_starts = {key[:SHORTEST_STEM] for entry in entries for key in entry.split() if key[-1] == "*"}
        self._endings = tuple(entry[1:] for entry in entries if entry.startswith("*"))
        self.look_up = Memo(self._look_up).__getitem__

    def possible_tags(self, word: str) -> frozenset[str]:
        """The tags of every entry whose longest word this is."""
        return NO_TAGS.union(*[self._by_longest_word[key] for key in self._keys(word) if key in self._by_longest_word])

    def _keys(self, word: str) -> list[str]:
        """The ways in which an entry can spell the word."""
        keys = [word]
        if word[:SHORTEST_STEM] in self._stem_starts:
            keys += [f"{word[:end]}*" for end in range(SHORTEST_STEM, len(word) + 1)]
        if word.endswith(self._endings):
            keys += [f"*{word[start:]}" for start in range(2, len(word))]
        return keys

    def _look_up(self, word: str) -> tuple[frozenset[str], tuple[Phrase, ...]]:
        """The word's tags, and the phrases that begin with it, longest first."""
        keys = self._keys(word)
        tags = interned(NO_TAGS.union(*[self.entries[key] for key in keys if key in self.entries]))
        phrases = [phrase for key in keys if key in self._phrases for phrase in self._phrases[key]]
        return tags, tuple(sorted(phrases, key=lambda phrase: -len(phrase.words)))


def fold(text: str) -> str:
    """The form in which words are looked up."""
    return text.lower().replace("’", "'").replace("\u0451", "\u0435")  # Russian is often typed without the dots


def language_of(text: str) -> str:
    """`en`, `pl` or `ru`, by the letters of a folded text, or else by a few common Polish words."""
    marked = (code for code, own in written("letters").items() if not text.isascii() and re.search(own, text))
    return next(marked, None) or ("pl" if pattern("polish_word").search(text) else "en")


@cache
def lexicon(language: str) -> Lexicon:
    entries: dict[str, set[str]] = defaultdict(set)
    for folder in ("common", language):
        for file in files("rotgauge.rules").joinpath("lexicon", folder).iterdir():
            if file.name.endswith(".toml"):
                for entry, tags in _entries(tomllib.loads(file.read_text("utf-8")), ()):
                    entries[entry].update(tags)
    if language == "pl":
        # Many people type Polish without its marks. A short word would then too often be another word.
        typed = ((entry.translate(WITHOUT_DIACRITICS), tags) for entry, tags in entries.items())
        entries |= {entry: tags for entry, tags in typed if len(entry) >= _SHORTEST_UNMARKED and entry not in entries}
    return Lexicon(dict(entries))


@cache
def pattern(name: str, around: str = "{}", flags: int = 0) -> re.Pattern[str]:
    """A table of `patterns.toml`, compiled in place of the braces of `around`."""
    return re.compile(around.replace("{}", source_of(name)), flags)


def source_of(name: str) -> str:
    """A table of `patterns.toml` as one group, to build a larger pattern from."""
    return re.sub(r"<<(\w+)>>", lambda other: source_of(other[1]), f"(?:{'|'.join(written(name).values())})")


@cache
def written(name: str) -> dict[str, str]:
    """A table of `patterns.toml` as it is written."""
    return dict(data_file("patterns.toml")[name])


@cache
def data_file(name: str) -> dict[str, Any]:
    """A file of `lexicon/` that serves every language."""
    return tomllib.loads(files("rotgauge.rules").joinpath("lexicon", name).read_text("utf-8"))


def _entries(table: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for key, value in table.items():
        tags = (*above, f"{above[-1]}.{key}" if above else key)
        if isinstance(value, dict):
            yield from _entries(value, tags)
            continue
        for text in fold(value).split(","):
            choices = [part.split("|") for part in _CHOICE.split(text)]
            for parts in product(*choices):
                if entry := " ".join("".join(parts).split()):
                    yield entry, tags
