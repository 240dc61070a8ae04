"""Cuts a sentence into tokens, and tags them from the lexicon of its language."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from rotgauge.rules.grammar.lexicon import LANGUAGES, NO_TAGS, WORD, fold, lexicon

# Every repetition has a bound, so a mark that is never closed costs a constant.
QUOTE = (
    r"""(?<!\w)"[^"\n]{1,400}"|[“„][^“”"\n]{1,400}[”“"]|«[^«»\n]{1,400}»|`[^`\n]{1,400}`"""
    r"""|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)"""
)
PLACEHOLDER = r"<[^<>\n]{1,60}>|\{\{?[^{}\n]{1,60}\}\}?|\[[^\[\]\n]{1,60}\]"
_TOKEN = re.compile(
    rf"(?P<quote>{QUOTE})|(?P<placeholder>{PLACEHOLDER})"
    r"|(?P<abbreviation>(?i:e\.g|i\.e|т\.е|np|tzn)\.)"
    r"|(?P<name>(?<!\w)\.[a-z]{2,5}\b|[^\W\d_]{1,40}+(?:[._][^\W_]{1,40}+){1,8})"
    rf"|(?P<word>{WORD})|(?P<number>\d{{1,12}}(?:[.,]\d{{1,12}}){{0,4}})"
    r"|(?P<comma>,)|(?P<colon>:)|(?P<pause>[;—–()]|(?<=\s)--?(?=\s))|(?P<stop>[.!?…])|(?P<symbol>[^\w\s*#-])"
)
_SHAPES = {
    **{shape: frozenset({shape}) for shape in ("quote", "placeholder", "name", "number", "symbol")},
    **{shape: frozenset({shape, "mark"}) for shape in ("comma", "colon", "pause", "stop")},
}


class Token(Struct, frozen=True):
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
    return any(not tag.startswith(("material", "count_filler", "unit")) for tag in tags)


def any_has(tokens: Sequence[Token], *tags: str) -> bool:
    for token in tokens:  # noqa: SIM110 - the most called function here, and a generator takes twice as long
        if not token.tags.isdisjoint(tags):
            return True
    return False


def tokenise(text: str) -> tuple[str, tuple[Token, ...]]:
    """The text's language, and its tokens. Quoted text is one token; hyphens and emphasis marks are left out."""
    matches = list(_TOKEN.finditer(text))
    words = [fold(match[0]) for match in matches]
    language = _language_of(words)
    look_up = lexicon(language).look_up
    tokens = []
    index = 0
    while index < len(words):
        match, length = matches[index], 1
        tags = _SHAPES.get(match.lastgroup or "", NO_TAGS)
        if not tags:
            tags, phrases = look_up(words[index])
            for phrase in phrases:
                if phrase.stands_at(words, index):
                    tags, length = phrase.tags, len(phrase.words)
                    break
        last = matches[index + length - 1]
        tokens.append(Token(" ".join(words[index : index + length]), match.start(), last.end(), tags))
        index += length
    return language, tuple(tokens)


def _language_of(words: Sequence[str]) -> str:
    """The one whose lexicon knows the most words. A detector would be slower, and unsure of a line this short."""
    plain = [word for word in words if word.isalpha()]

    def known(language: str) -> int:
        return sum([2 if m.tags else bool(m.phrases) for m in map(lexicon(language).look_up, plain)])

    # With no letter beyond ASCII it cannot be Russian, but it can be Polish.
    return max(LANGUAGES[:2] if "".join(plain).isascii() else LANGUAGES, key=known)
