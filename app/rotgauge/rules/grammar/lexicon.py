"""Loads `lexicon/LANGUAGE/*.toml`, which give words and phrases their tags.

A key is a tag, and its value lists entries between commas. `reply = "respond"` under `[verb]` gives that word the tags
`verb.reply` and `verb`. `pisz(|cie)` stands for both forms, `odpowied*` for a stem and `*ć` for an ending. An entry of
several words becomes one token, which has that entry's tags alone; the longest entry wins.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

from rotgauge.text.caching import Memo

LANGUAGES = ("en", "pl", "ru")
NO_TAGS: frozenset[str] = frozenset()
WORD = r"[^\W\d_]{1,40}(?:['’][^\W\d_]{1,3}(?!\w))?"
WORDS = re.compile(WORD)
_CHOICE = re.compile(r"\(([^()]*)\)")
_FUNCTION_WORDS = ("determiner", "preposition", "modifier", "ordinal", "filler", "you", "speaker", "modal", "copula")
_LONGEST_CHUNK = 120
_UNMARKED = str.maketrans("ąćęłńóśźż", "acelnoszz")
_SHORTEST_UNMARKED = 4
_QUOTE = re.compile(r"""["'‘“„«](?<!\w["'‘])""")
_IDENTIFIER = re.compile(r"_(?<=[^\W_]_)[^\W_]")
_SHAPES = {
    "quote": _QUOTE,
    "identifier": _IDENTIFIER,
    "number": re.compile(r"\d"),
}
_SHAPED = re.compile(r"""["'‘“„«_\d]""")
_UNSHAPED = bytes(code for code in range(128) if not _SHAPED.match(chr(code)))
SHAPE_HINTS = frozenset(_SHAPES)
"""The tags that `tags_in` gives for how a text looks, and not for its words."""
SHORTEST_STEM = 3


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
    seconds: tuple[str, ...] = ()
    """How their second words begin. One test of these rules most phrases out."""


_UNKNOWN = Meaning(NO_TAGS, ())


class Patterns:
    """Words, stems and endings, filed so that an unknown word costs three look-ups."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.words = set(patterns)
        stems: dict[str, list[str]] = defaultdict(list)
        for pattern in self.words:
            if pattern.endswith("*"):
                stems[pattern[:SHORTEST_STEM]].append(pattern[:-1])
        self._stems = {start: tuple(own) for start, own in stems.items()}
        self._endings = tuple(word[1:] for word in self.words if word.startswith("*") and not word.endswith("*"))
        self._last_letters = {ending[-1] for ending in self._endings}

    def matching(self, word: str) -> list[str]:
        found = [word] if word in self.words else []
        stems = self._stems.get(word[:SHORTEST_STEM])
        if stems and word.startswith(stems):
            found += [stem + "*" for stem in stems if word.startswith(stem)]
        if word[-1] in self._last_letters and word.endswith(self._endings):
            found += ["*" + end for end in self._endings if len(word) > len(end) + 1 and word.endswith(end)]
        return found


class Lexicon:
    def __init__(self, entries: Mapping[str, set[str]]) -> None:
        self.entries = entries
        self._phrases: dict[str, list[Phrase]] = {}
        for entry, tags in entries.items():
            if " " in entry:
                words = tuple(entry.split())
                self._phrases.setdefault(words[0], []).append(Phrase(words, frozenset(tags)))
        self._patterns = Patterns(entry.partition(" ")[0] for entry in entries)
        # The lexicon's own words are worked out here, since every new text has some that the last one had not.
        self._listed = {word: self._meaning(word) for word in self._patterns.words}
        self.look_up = Memo(self._look_up).__getitem__

    def _look_up(self, word: str) -> Meaning:
        return self._listed.get(word) or self._meaning(word)

    def _meaning(self, word: str) -> Meaning:
        keys = self._patterns.matching(word)
        if not keys:
            return _UNKNOWN
        if len(keys) == 1 and keys[0] not in self._phrases:
            return Meaning(frozenset(self.entries[keys[0]]), ())
        tags = NO_TAGS.union(*[self.entries[key] for key in keys if key in self.entries])
        phrases = [phrase for key in keys if key in self._phrases for phrase in self._phrases[key]]
        seconds = tuple({phrase.words[1].rstrip("*") for phrase in phrases})
        return Meaning(tags, tuple(sorted(phrases, key=lambda phrase: -len(phrase.words))), seconds)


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
    if language == "pl":
        # Many people type Polish without its marks. A short word would then too often be another word.
        typed = ((entry.translate(_UNMARKED), tags) for entry, tags in entries.items())
        entries |= {entry: tags for entry, tags in typed if len(entry) >= _SHORTEST_UNMARKED and entry not in entries}
    return Lexicon(dict(entries))


def tags_in(text: str) -> frozenset[str]:
    """Every tag that a token of this text might have, in any language. Far cheaper than tokenising it."""
    return NO_TAGS.union(*set(map(_CHUNK_HINTS.__getitem__, set(chunks_of(text)))))


def chunks_of(text: str) -> list[str]:
    """Splitting at spaces is several times faster than a pattern, which then runs only on chunks not seen before."""
    chunks = text.split()
    if len(text) > _LONGEST_CHUNK and max(map(len, chunks), default=0) > _LONGEST_CHUNK:
        return [chunk[:_LONGEST_CHUNK] for chunk in chunks]
    return chunks


def shapes_of(chunk: str) -> frozenset[str]:
    """Of a chunk or of a whole sentence."""
    if chunk.isascii():  # to drop bytes is several times faster than to search
        if not (marks := chunk.encode().translate(None, _UNSHAPED).decode()):
            return NO_TAGS
        shapes = ["number"] if marks.strip("\"'_") else []
        if "_" in marks and _IDENTIFIER.search(chunk):
            shapes.append("identifier")
        if ('"' in marks or "'" in marks) and _QUOTE.search(chunk):
            shapes.append("quote")
        return frozenset(shapes)
    if not _SHAPED.search(chunk):
        return NO_TAGS
    return frozenset([tag for tag, pattern in _SHAPES.items() if pattern.search(chunk)])


def rarest_word(entry: str) -> str:
    """The word of a phrase that is least likely to turn up without it."""
    common = _function_words()
    return max(entry.split(), key=lambda word: (word not in common, len(word))) if " " in entry else entry


@cache
def _function_words() -> frozenset[str]:
    entries = (item for code in LANGUAGES for item in lexicon(code).entries.items())
    return frozenset(entry for entry, tags in entries if not tags.isdisjoint(_FUNCTION_WORDS))


@cache
def _hint_index() -> tuple[Patterns, dict[str, frozenset[str]]]:
    entries = [item for code in LANGUAGES for item in lexicon(code).entries.items()]
    index: dict[str, set[str]] = defaultdict(set)
    for entry, tags in entries:
        index[rarest_word(entry)].update(tags)
    return Patterns(index), {word: frozenset(tags) for word, tags in index.items()}


def _chunk_hints(chunk: str) -> frozenset[str]:
    if chunk.isalpha():
        return _hints(fold(chunk))
    return shapes_of(chunk).union(*map(_hints, WORDS.findall(fold(chunk))))


def _hints(word: str) -> frozenset[str]:
    patterns, index = _hint_index()
    keys = patterns.matching(word)
    if len(keys) == 1:
        return index[keys[0]]
    return NO_TAGS.union(*[index[key] for key in keys]) if keys else NO_TAGS


_CHUNK_HINTS = Memo(_chunk_hints)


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
