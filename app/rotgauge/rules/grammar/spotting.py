"""Finds out cheaply whether a sentence has any of a few tags, so that most sentences are never tokenised."""

import re
from collections import defaultdict
from functools import cache, cached_property

from rotgauge.rules.grammar.lexicon import (
    LANGUAGES,
    NO_TAGS,
    SHAPE_HINTS,
    SHORTEST_STEM,
    WORDS,
    Patterns,
    chunks_of,
    fold,
    lexicon,
    rarest_word,
    shapes_of,
)
from rotgauge.text.caching import Memo

_LETTERS = bytes(code if code in b"'abcdefghijklmnopqrstuvwxyz" else 32 for code in bytes(range(256)).lower())
_UNBROKEN_QUESTION = re.compile(r"\w[\w '’]{0,300}+\?")
_TURNING = ("conjunction", "consequence", "own", "passing.please")
_PHRASE = "?"  # before a word, it stands among the tags for the phrases that are filed under that word


class Spotter:
    """Unlike `tags_in`, it does not take one word of a phrase for the phrase."""

    def __init__(self, wanted: frozenset[str]) -> None:
        self._wanted = wanted
        self._seeks_shapes = not wanted.isdisjoint(SHAPE_HINTS)
        self._hint = Memo(self._find_hint).__getitem__
        self._word_hint = Memo(self._find_word_hint).__getitem__

    def tags_in(self, text: str) -> frozenset[str]:
        if text.isascii():
            # With no capitals and marks on them, far fewer words are new.
            words = text.encode().translate(_LETTERS).decode().split()
            found = NO_TAGS.union(*filter(None, map(self._word_hint, words)))
            if self._seeks_shapes and (shapes := shapes_of(text)):
                found |= shapes & self._wanted
        else:
            found = NO_TAGS.union(*filter(None, map(self._hint, chunks_of(text))))
        if found <= self._wanted:
            return found
        plain = fold(text).replace("-", " ").replace("*", " ")
        # What stands at the two ends does not matter, since no needle has a space there.
        if "  " in plain or not plain.isprintable():
            plain = " ".join(plain.split())
        tags = found & self._wanted
        for word in found - tags:
            for needle, own in self._phrases[word].items():
                if needle in plain:
                    tags |= own
        return tags

    @cached_property
    def _phrases(self) -> dict[str, dict[str, frozenset[str]]]:
        """Under each phrase's rarest word, some text of the phrase and its tags."""
        phrases: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
        for code in LANGUAGES:
            for entry, all_tags in lexicon(code).entries.items():
                if " " in entry and (tags := self._wanted & all_tags):
                    needle, filed = max(entry.split("*"), key=len).strip(), phrases[_PHRASE + rarest_word(entry)]
                    filed[needle] = filed.get(needle, NO_TAGS) | tags
        return dict(phrases)

    @cached_property
    def _sought(self) -> frozenset[str]:
        return self._wanted.union(self._phrases)

    @cached_property
    def _sieve(self) -> tuple[dict[str, frozenset[str]], dict[str, tuple[str, ...]], tuple[str, ...]]:
        """The hints of the sought words, the sought stems under their first letters, and the sought endings."""
        keys = [key for key, tags in _index()[1].items() if key.isascii() and not tags.isdisjoint(self._sought)]
        stems: dict[str, tuple[str, ...]] = {}
        for key in keys:
            if key.endswith("*"):
                stems[key[:SHORTEST_STEM]] = (*stems.get(key[:SHORTEST_STEM], ()), key[:-1])
        hints = {key: self._find_hint(key) for key in keys if key.isalpha()}
        return hints, stems, tuple([key[1:] for key in keys if key.startswith("*")])

    def _find_word_hint(self, word: str) -> frozenset[str]:
        """Of a word in small ASCII letters. Nearly every new one is settled without a search of the lexicon."""
        hints, stems, endings = self._sieve
        if word in hints:
            return hints[word]
        if "'" in word or word.startswith(stems.get(word[:SHORTEST_STEM], ())) or word.endswith(endings):
            return self._find_hint(word)
        return NO_TAGS

    def _find_hint(self, chunk: str) -> frozenset[str]:
        return (tags := _tags_of(chunk)) and (tags & self._sought or NO_TAGS)


def is_bare_question(text: str) -> bool:
    """As "Why is the sky blue?" is. It has no mark or word after which an order might begin."""
    if not _UNBROKEN_QUESTION.fullmatch(text):
        return False
    words = text[:-1].lower().split()
    turning = _question_words().get(words[0])
    return turning is not None and turning.isdisjoint(words)


@cache
def _question_words() -> dict[str, frozenset[str]]:
    """For each word that opens a question, the words of its language that may turn to an order."""
    opening: dict[str, frozenset[str]] = {}
    for code in LANGUAGES:
        entries = lexicon(code).entries.items()
        turning = frozenset(entry for entry, tags in entries if not tags.isdisjoint(_TURNING))
        opening |= {entry: turning for entry, tags in entries if "interrogative" in tags}
    return opening


@cache
def _index() -> tuple[Patterns, dict[str, frozenset[str]]]:
    words: dict[str, frozenset[str]] = defaultdict(frozenset)
    for code in LANGUAGES:
        for entry, tags in lexicon(code).entries.items():
            word = rarest_word(entry)
            words[word] |= tags if word == entry else {_PHRASE + word}
    return Patterns(words), dict(words)


def _tags_of(chunk: str) -> frozenset[str]:
    patterns, words = _index()
    if chunk.isalpha():
        keys = patterns.matching(chunk.lower() if chunk.isascii() else fold(chunk))
        if not keys:
            return NO_TAGS
        return words[keys[0]] if len(keys) == 1 else NO_TAGS.union(*[words[key] for key in keys])
    if (bare := chunk.strip(".,:;!?()*`-")).isalpha():
        return _tags_of(bare)
    keys = [key for word in WORDS.findall(fold(chunk)) for key in patterns.matching(word)]
    return shapes_of(chunk).union(*[words[key] for key in keys])
