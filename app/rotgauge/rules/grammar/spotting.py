"""Finds out cheaply whether a sentence has any of a few tags, so that most sentences are never tokenised."""

from collections import defaultdict
from functools import cached_property, lru_cache

from rotgauge.rules.grammar.lexicon import (
    CACHED_WORDS,
    LANGUAGES,
    NO_TAGS,
    WORDS,
    Patterns,
    chunks_of,
    fold,
    lexicon,
    rarest_word,
    shapes_of,
)

# A word's own tags, and for each phrase that it may be part of, some text of that phrase and its tags.
_Hint = tuple[frozenset[str], tuple[tuple[str, frozenset[str]], ...]]


class Spotter:
    """Unlike `tags_in`, it does not take one word of a phrase for the phrase."""

    def __init__(self, wanted: frozenset[str]) -> None:
        self._wanted = wanted
        self._hint = lru_cache(CACHED_WORDS)(self._find_hint)

    def tags_in(self, text: str) -> set[str]:
        found: set[str] = set()
        plain = ""
        for tags, phrases in filter(None, map(self._hint, chunks_of(text))):
            found |= tags
            for needle, phrase_tags in phrases:
                plain = plain or " ".join(fold(text).replace("-", " ").replace("*", " ").split())
                if needle in plain:
                    found |= phrase_tags
        return found

    @cached_property
    def _index(self) -> tuple[Patterns, dict[str, set[str]], dict[str, dict[str, frozenset[str]]]]:
        words: dict[str, set[str]] = defaultdict(set)
        phrases: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
        for code in LANGUAGES:
            for entry, all_tags in lexicon(code).entries.items():
                if not (tags := self._wanted & all_tags):
                    continue
                if " " in entry:
                    needle, filed = max(entry.split("*"), key=len).strip(), phrases[rarest_word(entry)]
                    filed[needle] = filed.get(needle, NO_TAGS) | tags
                else:
                    words[entry] |= tags
        return Patterns([*words, *phrases]), dict(words), dict(phrases)

    def _find_hint(self, chunk: str) -> _Hint | None:
        patterns, words, phrases = self._index
        is_word = chunk.isalpha()
        keys = [
            key
            for word in ([fold(chunk)] if is_word else WORDS.findall(fold(chunk)))
            for key in patterns.matching(word)
        ]
        shapes = NO_TAGS if is_word else self._wanted & shapes_of(chunk)
        if not keys and not shapes:
            return None
        tags = shapes.union(*[words[key] for key in keys if key in words])
        return tags, tuple(item for key in keys if key in phrases for item in phrases[key].items())
