"""Cuts a sentence into tokens, and tags them from the lexicon of its language."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

from msgspec import Struct

from rotgauge.rules.grammar.lexicon import LANGUAGES, NO_TAGS, fold, lexicon, source_of
from rotgauge.text.caching import Memo, interned, short_cache
from rotgauge.text.sentences import QUOTE
from rotgauge.text.words import words_in

PLACEHOLDER = r"<[^<>\n]{1,60}>|\{\{?[^{}\n]{1,60}\}\}?|\[[^\[\]\n]{1,60}\]"
_WORD = r"[^\W\d_]{1,40}(?:['’][^\W\d_]{1,3}(?!\w))?"
_TOKEN = re.compile(
    r"(?! )(?:[A-Za-z]{1,40}+(?=[ ,:*)/-])|"  # most tokens are plain words, and need not try the rest
    r"(?![*#])(?:"
    r"(?=[<>≤≥~]=? ?\d)(?<![-=\d])(?:(?P<most>≤|<=)|(?P<least>≥|>=)|(?P<under><)|(?P<over>>)|(?P<about>~))|"
    rf"(?P<quote>{QUOTE})|(?P<placeholder>{PLACEHOLDER})"
    rf"|(?P<abbreviation>(?i:{source_of('abbreviation')})\.)"
    rf"|(?P<short>(?i:{source_of('short_bound')}))\.(?= \d)"  # the full stop of "max. 40 words" ends nothing
    r"|(?P<name>(?<!\w)\.[a-z]{2,5}\b|[^\W\d_]{1,40}+(?:[._][^\W_]{1,40}+){1,8})"
    rf"|(?P<word>{_WORD})|(?P<number>\d{{1,12}}(?:[.,]\d{{1,12}}){{0,4}})"
    r"|(?P<comma>,)|(?P<colon>:)|(?P<pause>[;—–()]|(?<=\s)--?(?=\s))|(?P<stop>[.!?…])|(?P<symbol>[^\w\s*#-])))"
)
_ONLY_ENGLISH = frozenset({"the", "your", "and", "with", "should", "must", "when"})
_SAY_NO_ROLE = (
    *("material", "count_filler", "unit", "passing", "nth", "handling", "particle", "lacking", "permitted", "equals"),
    *("interrogative", "linguistic", "dismissing", "reported", "leaving", "causing", "reason", "aiming"),
    *("conduct", "job", "delegating", "foreign", "asks_back", "assent"),
)
_SHAPES: dict[str | None, frozenset[str]] = {
    **{shape: frozenset({shape}) for shape in ("quote", "placeholder", "name", "number", "symbol")},
    **{shape: frozenset({shape, "mark"}) for shape in ("comma", "colon", "pause", "stop")},
    **{shape: frozenset({"bound", f"bound.{shape}"}) for shape in ("most", "least", "under", "over", "about")},
}
_SHAPE_MARKS = {
    "quote": re.compile(r"""["“„«`‘'](?<!\w')"""),
    "name": re.compile(r"[._][^\W_]"),
    "number": re.compile(r"\d"),
}


class Tagged(Protocol):
    """What the parser needs of a word: a `Token`, or a `Word` of the stances' open vocabulary."""

    @property
    def text(self) -> str: ...
    @property
    def tags(self) -> frozenset[str]: ...
    @property
    def is_known(self) -> bool: ...
    def has(self, *tags: str) -> bool: ...


class Token(Struct, frozen=True, gc=False):
    """A word, a lexicon phrase, a quotation or a mark, with its tags."""

    text: str
    """Folded to lower case. The sentence has the original at `start:end`."""
    start: int
    end: int
    tags: frozenset[str]
    """Empty for a word that the lexicon does not know."""

    def has(self, *tags: str) -> bool:
        """It has any of them."""
        return not self.tags.isdisjoint(tags)

    @property
    def is_known(self) -> bool:
        """The lexicon says what it does in a clause. Some tags serve only to find documents, or to read a number."""
        return _says_role(self.tags)

    def under(self, tag: str) -> str | None:
        """`pl` for `under("language")`, if the token is tagged `language.pl`."""
        if tag not in self.tags:
            return None
        return min((own[len(tag) + 1 :] for own in self.tags if own.startswith(tag + ".")), default=None)


@lru_cache(4096)
def _says_role(tags: frozenset[str]) -> bool:
    return any(not tag.startswith(_SAY_NO_ROLE) for tag in tags)


def implied(place: Token, text: str, *tags: str) -> Token:
    """A word that the sentence only implies. Each tag brings the one above it."""
    return Token(text, place.start, place.start, frozenset({*tags, *[tag.partition(".")[0] for tag in tags]}))


def is_at(tokens: Sequence[Tagged], at: int, *tags: str) -> bool:
    """There is a token at the index, and it has any of the tags."""
    return 0 <= at < len(tokens) and not tokens[at].tags.isdisjoint(tags)


def skip(tokens: Sequence[Tagged], at: int, *tags: str) -> int:
    """The first index from here on whose token has none of the tags."""
    while at < len(tokens) and not tokens[at].tags.isdisjoint(tags):
        at += 1
    return at


def first_with(tokens: Sequence[Tagged], start: int, tags: tuple[str, ...]) -> int:
    """The index of the first token from here on with any of the tags, or else the end."""
    for at in range(start, len(tokens)):
        if not tokens[at].tags.isdisjoint(tags):
            return at
    return len(tokens)


def any_has(tokens: Sequence[Tagged], *tags: str) -> bool:
    for token in tokens:  # noqa: SIM110 - the most called function here, and a generator takes twice as long
        if not token.tags.isdisjoint(tags):
            return True
    return False


@short_cache(256)  # several readers ask for the same sentence in turn
def tokenise(text: str) -> tuple[str, tuple[Token, ...]]:
    """The text's language, and its tokens. Quoted text is one token; hyphens and emphasis marks are left out."""
    matches = list(_TOKEN.finditer(text))
    words = fold("\n".join([match["short"] or match[0] for match in matches])).split("\n")  # no token has a line break
    language = "en" if text.isascii() and not _ONLY_ENGLISH.isdisjoint(words) else _language_of(words)
    look_up = lexicon(language).look_up
    tokens, at = [], 0
    while at < len(matches):
        shape, end = _SHAPES.get(matches[at].lastgroup), at + 1
        tags, phrases = (shape, ()) if shape else look_up(words[at])
        following = words[end][0] if end < len(words) else ""
        for phrase in phrases:
            if phrase.words[1][0] == following and phrase.stands_at(words, at):
                if "unjoined" not in phrase.tags:  # "with no" is no phrase in "with no more than"
                    tags, end = phrase.tags, at + len(phrase.words)
                break
        tokens.append(Token(" ".join(words[at:end]), matches[at].start(), matches[end - 1].end(), tags))
        at = end
    return language, tuple(tokens)


def tags_in(text: str) -> frozenset[str]:
    """The tags of all its tokens."""
    return tags_of(tokenise(text)[1])


@short_cache(16)  # two readers ask about each sentence of a request
def possible_tags(text: str) -> frozenset[str]:
    """Every tag that a token of the text may have, and some more. It takes a fraction of the time of `tokenise`."""
    shapes = [shape for shape, mark in _SHAPE_MARKS.items() if mark.search(text)]
    return NO_TAGS.union(shapes, *set(map(_POSSIBLE.__getitem__, words_in(fold(text).replace("_", " ")))))


def _possible_in(word: str) -> frozenset[str]:
    parts = [word] if word.isalpha() else re.findall(r"\D+|\d+", word)
    languages = LANGUAGES[:2] if word.isascii() else LANGUAGES
    return interned(NO_TAGS.union(*[lexicon(code).possible_tags(part) for code in languages for part in parts]))


_POSSIBLE = Memo(_possible_in)


def tags_of(tokens: Sequence[Token]) -> frozenset[str]:
    return NO_TAGS.union(*{token.tags for token in tokens})


def _language_of(words: Sequence[str]) -> str:
    """The one whose lexicon knows the most words. A detector would be slower, and unsure of a line this short."""
    words = [word for word in words if word.isalpha()]

    def score(language: str) -> int:
        return sum([2 if tags else bool(phrases) for tags, phrases in map(lexicon(language).look_up, words)])

    # With no letter beyond ASCII it cannot be Russian, but it can be Polish.
    return max(LANGUAGES[:2] if "".join(words).isascii() else LANGUAGES, key=score)
