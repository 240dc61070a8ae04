"""Cuts a sentence into tokens, and tags them from the lexicon of its language."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter

from msgspec import Struct

from rotgauge.rules.grammar.lexicon import LANGUAGES, WORD, Patterns, fold, lexicon
from rotgauge.text.caching import Memo

# Every repetition has a bound, so a mark that is never closed costs a constant.
QUOTE = (
    r"""(?<!\w)"[^"\n]{1,400}"|[“„][^“”"\n]{1,400}[”“"]|«[^«»\n]{1,400}»|`[^`\n]{1,400}`"""
    r"""|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)"""
)
PLACEHOLDER = r"<[^<>\n]{1,60}>|\{\{?[^{}\n]{1,60}\}\}?|\[[^\[\]\n]{1,60}\]"
_TOKEN = re.compile(
    r"(?! )(?:[A-Za-z]{1,40}+(?=[ ,:*)/-])|"  # most tokens are plain words, and need not try the rest
    r"(?![*#])(?:"
    r"(?=[<>≤≥~]=? ?\d)(?<![-=\d])(?:(?P<most>≤|<=)|(?P<least>≥|>=)|(?P<under><)|(?P<over>>)|(?P<about>~))|"
    rf"(?P<quote>{QUOTE})|(?P<placeholder>{PLACEHOLDER})"
    r"|(?P<abbreviation>(?i:e\.g|i\.e|т\.е|np|tzn)\.)"
    r"|(?P<short>(?i:max|min|maks|макс|мин))\.(?= \d)"  # the full stop of "max. 40 words" ends nothing
    r"|(?P<name>(?<!\w)\.[a-z]{2,5}\b|[^\W\d_]{1,40}+(?:[._][^\W_]{1,40}+){1,8})"
    rf"|(?P<word>{WORD})|(?P<number>\d{{1,12}}(?:[.,]\d{{1,12}}){{0,4}})"
    r"|(?P<comma>,)|(?P<colon>:)|(?P<pause>[;—–()]|(?<=\s)--?(?=\s))|(?P<stop>[.!?…])|(?P<symbol>[^\w\s*#-])))"
)
_SHORT_BOUND = re.compile(r"\. \d")
_WHOLE = itemgetter(0)
_VOTE_BITS = 20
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


class Token(Struct, frozen=True, gc=False):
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


def put(place: Token, text: str, *tags: str) -> Token:
    """A word that the sentence only implies. Each tag brings the one above it."""
    return Token(text, place.start, place.start, frozenset({*tags, *[tag.partition(".")[0] for tag in tags]}))


def skip(tokens: Sequence[Token], at: int, *tags: str) -> int:
    """The first index from here on whose token has none of the tags."""
    while at < len(tokens) and not tokens[at].tags.isdisjoint(tags):
        at += 1
    return at


def first_with(tokens: Sequence[Token], start: int, tags: tuple[str, ...]) -> int:
    """The index of the first token from here on with any of the tags, or else the end."""
    for at in range(start, len(tokens)):
        if not tokens[at].tags.isdisjoint(tags):
            return at
    return len(tokens)


def any_has(tokens: Sequence[Token], *tags: str) -> bool:
    for token in tokens:  # noqa: SIM110 - the most called function here, and a generator takes twice as long
        if not token.tags.isdisjoint(tags):
            return True
    return False


@lru_cache(16)  # several readers ask for the same sentence in turn
def tokenise(text: str) -> tuple[str, tuple[Token, ...]]:
    """The text's language, and its tokens. Quoted text is one token; hyphens and emphasis marks are left out."""
    matches = list(_TOKEN.finditer(text))
    # Only a shortened bound has a full stop that is no part of its word.
    written = [match["short"] or match[0] for match in matches] if _SHORT_BOUND.search(text) else map(_WHOLE, matches)
    words = fold("\n".join(written)).split("\n") if matches else []  # no token has a line break
    language = "en" if text.isascii() and not _ONLY_ENGLISH.isdisjoint(words) else _language_of(words)
    look_up = lexicon(language).look_up
    tokens = []
    resume, last = 0, len(words) - 1
    for index, match in enumerate(matches):
        if index < resume:
            continue
        word = words[index]
        start, end = match.span()
        tags = _SHAPES.get(match.lastgroup)
        if tags is None:
            tags, phrases, seconds = look_up(word)
            if seconds and index < last and words[index + 1].startswith(seconds):
                following = words[index + 1]
                for phrase in phrases:
                    if phrase.words[1][0] == following[0] and phrase.stands_at(words, index):
                        if "unjoined" in phrase.tags:
                            break  # "with no" is no phrase in "with no more than"
                        tags, resume = phrase.tags, index + len(phrase.words)
                        word, end = " ".join(words[index:resume]), matches[resume - 1].end()
                        break
        tokens.append(Token(word, start, end, tags))
    return language, tuple(tokens)


def _language_of(words: Sequence[str]) -> str:
    """The one whose lexicon knows the most words. A detector would be slower, and unsure of a line this short."""
    votes = sum(map(_VOTES.__getitem__, filter(str.isalpha, words)))
    if votes < 1 << _VOTE_BITS:
        return LANGUAGES[0]
    scores = [votes >> (_VOTE_BITS * at) & ((1 << _VOTE_BITS) - 1) for at in range(len(LANGUAGES))]
    # With no letter beyond ASCII it cannot be Russian, but it can be Polish.
    if scores[2] > scores[0] and "".join(filter(str.isalpha, words)).isascii():
        scores[2] = 0
    return LANGUAGES[scores.index(max(scores))]


@cache
def _ballots() -> tuple[Patterns, dict[str, int]]:
    """For each word of any lexicon, a flag for each language: 2 if it has tags there, and 1 if it begins a phrase."""
    flags: dict[str, int] = defaultdict(int)
    for at, language in enumerate(LANGUAGES):
        for entry in lexicon(language).entries:
            first, is_phrase, _ = entry.partition(" ")
            flags[first] |= (1 if is_phrase else 2) << (_VOTE_BITS * at)
    return Patterns(flags), dict(flags)


def _votes(word: str) -> int:
    """The word's vote for each language, packed into one number so that a single `sum` counts them all."""
    patterns, flags = _ballots()
    votes = 0
    for key in patterns.matching(word):
        votes |= flags[key]
    return votes & ~(votes >> 1)  # where it has both flags, only the 2 counts


_VOTES = Memo(_votes)
