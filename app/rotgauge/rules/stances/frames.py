"""What the headings and lead-ins above a sentence do to its directives."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from rotgauge.rules.grammar import scope
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.stances.heads import NEGATIONS, head_at
from rotgauge.rules.stances.vocabulary import Word, terms, words_of
from rotgauge.text.caching import short_cache

_AVOID = Word("avoid", "avoid")


class Frame(Struct, frozen=True):
    case: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    negated: bool = False
    doubtful: bool = False
    """It has a negation that may or may not reach the lines below."""
    lead: tuple[Word, ...] = ()
    """The start of a ban, which each item of its list completes: "Never mention:"."""


@lru_cache(1024)
def frame(titles: tuple[str, ...], section: str) -> Frame:
    case: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    negated = doubtful = False
    is_lead = not section
    own = Frame()
    for title in titles:
        own = _title(title)
        negated, doubtful, case = negated or own.negated, doubtful or own.doubtful, case + own.case
        under = (is_lead and own.under) or under
        is_lead |= title == section
    return Frame(case, under, negated, doubtful, own.lead)


def negates(title: str) -> bool:
    own = _title(title)
    return own.negated or bool(own.lead)


@short_cache(1024)
def _title(title: str) -> Frame:
    if title.rstrip("*_").endswith((".", "!")):  # the first sentence of a list item
        opening = words_of(" ".join(title.split(maxsplit=3)[:3]))[1]
        return Frame(terms(words_of(title)[1])) if opening and opening[0].role == "if" else Frame()
    language, words = words_of(title)
    bans = [word for word in words if word.role in NEGATIONS or word.term == "forbidden"]
    if (
        len(bans) == 1
        and all(map(pattern("bare_ban_term").fullmatch, terms(words)))
        and all(word.role not in ("if", "unless") for word in words)
    ):
        return Frame(negated=True, lead=(_AVOID,))  # "Things you must never do"
    if bans and (lead := _open_ban(words, language)):
        return Frame(doubtful=True, lead=lead)
    limit = scope.frame_of(title)
    doubtful = bool(bans) or any(word.role == "wrong" for word in words)
    if limit.conditional:
        return Frame(case=terms(words) or ("if",), negated=limit.negated, doubtful=doubtful)
    return Frame(under=terms(words), negated=limit.negated, doubtful=doubtful)


def _open_ban(words: Sequence[Word], language: str) -> tuple[Word, ...]:
    head = head_at(words, 0, language) if words[-1].role == "colon" else None
    if head and head.negated and all(word.role in ("colon", "pointer", "any", "of") for word in words[head.end :]):
        return tuple(words[: head.end])
    return ()
