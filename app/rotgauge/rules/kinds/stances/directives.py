"""Reads a sentence into directives on any subject: an action, what it is done to, and what narrows it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from rotgauge.model.caching import short_cache
from rotgauge.rules.grammar import Sentence
from rotgauge.rules.grammar.scope import Frame, frame_of
from rotgauge.rules.grammar.spotting import Spotter
from rotgauge.rules.kinds.stances.families import has_value
from rotgauge.rules.kinds.stances.heads import NEGATIONS, Head, head_at
from rotgauge.rules.kinds.stances.vocabulary import TITLE_ROLES, Word, words_of

_ASIDE = re.compile(r"\(([^()]{0,300})\)")
_EXCEPTION = re.compile(
    r"\W{0,3}(?:but\b|however|unless|(?:\w{1,5} ){0,2}except|ale\b|jednak|chyba|(?:\w{1,8} )?wyjąt"
    r"|но\b|однако|кроме(?! того)|(?:\w{1,12} )?исключени)",
    re.IGNORECASE,
)
# A title with none of these neither negates nor sets a condition.
_LIMITING = Spotter(frozenset({"negation", "negative_heading", "condition", "case", "preposition.for"}))
_LONGEST_LABEL = 5
_MOST_DIRECTIVES = 8
_JOINS = frozenset({"comma", "pause", "colon", "and", "or", "but"})
_LISTS = frozenset({"comma", "and", "or"})
_SUBORDINATES = frozenset({"if", "unsure", "relative", "reason", "example", "unless", "colon"})
_TURNS = _JOINS | _SUBORDINATES | {"instead"}
_HEDGES = frozenset({"unless", "soft", "lean"})
_OPENS_CASE = frozenset({"if", "unsure", "in", "for", "with", "to", "about", "before", "after", "sequel"})
_NAMING = frozenset({"", "unsure", "before", "after", "not"})
_ENDS_BODY = frozenset({"reason", "example", "pause", "colon"})
_CONDITIONS = ("if", "unsure")
_CUTS_BODY = _ENDS_BODY.union(_CONDITIONS, ["unless"])


class Directive(Struct, kw_only=True, gc=False):
    head: Head
    body: list[Word]
    """The words after the verb, without reasons, examples and conditions."""
    case: tuple[str, ...]
    """The terms of its conditions."""
    under: tuple[str, ...]
    """The terms of its label or lead-in: "Python: use…"."""
    loose: bool
    """It has an exception, or is only a preference or one of several ways."""
    framed: bool
    """A lead-in such as "Never:" negates it."""
    roles: frozenset[str]
    """Those of the whole sentence."""
    language: str
    routine: bool = False
    """Its condition names the work in hand ("when reviewing a post"), and no special case."""


class _Frame(Struct, frozen=True):
    case: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    negated: bool = False
    doubtful: bool = False
    """It has a negation that may or may not reach the lines below."""


def terms(words: Sequence[Word]) -> tuple[str, ...]:
    if len(words) == 1:
        return (words[0].term,) if words[0].role in _NAMING else ()
    return tuple(sorted({word.term for word in words if word.role in _NAMING})) if words else ()


def directives(sentences: Sequence[Sentence]) -> list[tuple[Sentence, Directive]]:
    texts = [_without_asides(own.text) if "(" in own.text else (own.text, False) for own in sentences]
    worded = [words_of(text) for text, _ in texts]
    return [
        (sentence, directive)
        for sentence, (_, loose), (language, words) in zip(sentences, texts, worded, strict=True)
        for directive in _directives(sentence, loose, language, words)
    ]


def _directives(sentence: Sentence, loose: bool, language: str, words: list[Word]) -> Iterator[Directive]:
    if not words or words[-1].role == "question":
        return
    roles = frozenset([word.role for word in words])
    label = _label(words, language) if "colon" in roles else 0
    fronted, pieces = _pieces(words[label:] if label else words, roles, language)
    if not pieces and not (label and (len(words) - label <= _LONGEST_LABEL)):
        return
    if (not pieces or (len(pieces) == 1 and pieces[0][0].stated)) and not has_value(words):
        return  # a statement can give a setting and no more
    frame = _frame(sentence.frames, sentence.section)
    case, under = frame.case + fronted, frame.under
    if not pieces and label:
        pieces = [(Head(action="be", subject=words[: label - 1], stated=True), words[label:])]
    elif label and any(word.role in ("if", "for", "in") for word in words[:label]):
        case += terms(words[:label]) or ("if",)
    elif label:
        under = terms(words[:label]) or under
    loose = bool(pieces) and (
        loose or words[-1].role == "colon" or not _HEDGES.isdisjoint(roles) or _is_exception(sentence.after)
    )
    for head, rest in pieces:
        if frame.negated:
            head.negated = head.marked = True
        elif frame.doubtful and not head.negated:
            continue
        body, condition = (rest, ()) if _CUTS_BODY.isdisjoint(roles) else _body(rest)
        if not roles.isdisjoint(TITLE_ROLES):
            body = [Word(word.term) if word.role in TITLE_ROLES else word for word in body]
        yield Directive(
            head=head,
            body=body,
            case=case + condition,
            under=under,
            loose=loose or head.optional,
            framed=frame.negated,
            roles=roles,
            language=language,
            routine=bool(fronted) and words[0].role == "if" and words[1].form == "participle" and not condition,
        )


def _without_asides(text: str) -> tuple[str, bool]:
    """Brackets are dropped unless they name a value or a case. Also says whether one of them holds an exception."""
    hedged = False

    def kept(aside: re.Match[str]) -> str:
        nonlocal hedged
        words = words_of(aside[1])[1]
        hedged |= any(word.role in ("unless", "if", "but", "only", "soft") for word in words)
        counts = words and (words[0].role in _OPENS_CASE or (len(words) == 1 and ":" in words[0].term))
        return f" {aside[1]} " if counts else " "

    return _ASIDE.sub(kept, text), hedged


def _label(words: Sequence[Word], language: str) -> int:
    for at, word in enumerate(words[: _LONGEST_LABEL + 1]):
        if word.role == "colon" and at + 1 < len(words):
            head = head_at(words[:at], 0, language) if at > 1 else None
            is_phrase = any(own.role in ("the", "only", "every", "always", "never") for own in words[:at])
            is_order = head and (is_phrase or not head_at(words, at + 1, language))
            return 0 if is_order or words[at - 1].role in NEGATIONS else at + 1
    return 0


def _pieces(
    words: list[Word], roles: frozenset[str], language: str
) -> tuple[tuple[str, ...], list[tuple[Head, list[Word]]]]:
    """The terms of what is fronted, and each head with the words after it."""
    first = _first_head(words, roles, language)
    if first is None:
        return (), []
    heads, resume, subordinate = [first], first[1].end, False
    for at in () if roles.isdisjoint(_TURNS) else [at for at, word in enumerate(words) if word.role in _TURNS]:
        if at < resume or len(heads) == _MOST_DIRECTIVES:
            continue
        if words[at].role in _SUBORDINATES:
            subordinate = True
        elif _is_listed(words, at):
            continue
        elif head := _next_head(words, at, heads[-1][1], language, subordinate):
            heads.append((at, head))
            resume, subordinate = head.end, False
    if len(heads) == 1 and not heads[0][0]:
        return (), [(heads[0][1], words[resume:])]
    front = words[: heads[0][0]]
    if language != "en" and front and front[0].role == "to":  # "do wcięć używaj…" names a purpose, and no case
        words, front = words + front, []
    elif _qualifies(front):
        words, front = [*words, *(word for word in front if word.role != "comma")], []
    stops = [start for start, _ in heads[1:]] + [len(words)]
    pieces = [(head, words[head.end : stop]) for (_, head), stop in zip(heads, stops, strict=True)]
    fronted = terms(front) or tuple(word.role for word in front if word.role in ("if", "sequel"))
    return fronted, _completed(pieces)


def _first_head(words: list[Word], roles: frozenset[str], language: str) -> tuple[int, Head] | None:
    opener = words[0].role if words else ""
    opens_case = opener in _OPENS_CASE
    if not opens_case and (head := head_at(words, 0, language)):
        return 0, head
    if not (opens_case or "comma" in roles or "pause" in roles):
        return None
    starts = [at for at, word in enumerate(words, 1) if word.role in ("comma", "pause")]
    if opens_case and opener != "if":
        # Polish and Russian put no comma after "in e-mails".
        later = range(1 if opener == "unsure" else 2, len(words))
        starts = sorted({*starts, *(at for at in later if _surely_starts(words[at], language))})
    for at in starts:
        is_free = opens_case or words[at - 1].role == "pause"
        if (head := head_at(words, at, language)) and (is_free or head.marked):
            return at, head
    return None


def _qualifies(front: Sequence[Word]) -> bool:
    """ "For each decision, …" and "before you commit, …" say the same at the end of the sentence."""
    return len(front) > 1 and (
        front[0].role == "before" or (front[0].role in ("for", "in") and front[1].role == "every")
    )


def _surely_starts(word: Word, language: str) -> bool:
    return word.role in ("always", "never", "dont") or (
        language != "en" and (word.form == "imperative" or word.role == "not")
    )


def _is_listed(words: list[Word], at: int) -> bool:
    """What follows this comma or conjunction is only the next thing in a list, as it mostly is."""
    return words[at].role in _LISTS and at + 1 < len(words) and not (words[at + 1].role or words[at + 1].form)


def _next_head(words: list[Word], at: int, previous: Head, language: str, subordinate: bool) -> Head | None:
    join = words[at].role
    following = words[at + 1].role if at + 1 < len(words) else "comma"
    if following in _JOINS:
        return None
    head = None if join == "instead" else head_at(words, at + 1, language, previous)
    if head is None:
        # "Tabs, not spaces" forbids the same action on another thing.
        if not subordinate and not previous.negated and (join == "instead" or following in ("not", "never")):
            end = at + 1 if join == "instead" else at + 2
            return Head(action=previous.action, end=end, negated=True, marked=True, elliptic=True)
        return None
    if head.marked or join == "pause":
        return head
    if subordinate or head.stated:
        return None
    if join == "or" and at > previous.end and words[at - 1].form == "imperative":
        return None  # "answer ALLOW or REMOVE"
    if previous.negated and join != "but":
        if join == "and":
            return None  # "never copy and paste" forbids the two together
        head.negated = join == "or" or at == previous.end or any(word.role == "or" for word in words[at : at + 30])
    elif join == "or":
        head.optional = previous.optional = True
    if head.negated == previous.negated:
        head.marked, head.firm, head.subject = previous.marked, previous.firm, previous.subject
        head.optional |= previous.optional
        head.joined = True
    return head


def _completed(pieces: list[tuple[Head, list[Word]]]) -> list[tuple[Head, list[Word]]]:
    """Gives each piece the words that it shares with its neighbour."""
    for at in range(len(pieces) - 2, -1, -1):
        (head, own), (following, shared) = pieces[at : at + 2]
        if following.joined and not terms(own):
            pieces[at] = head, shared  # "never log or share passwords"
        elif following.joined and not any(word.role in _OPENS_CASE for word in own):
            pieces[at] = head, own + shared[_first_case(shared) :]  # "never edit code or run tests in production"
    for at in range(1, len(pieces)):
        (before, shared), (head, own) = pieces[at - 1 : at + 1]
        cut = _first_case(shared)
        if head.elliptic:
            head.subject = before.subject
            pieces[at] = head, shared[:cut] + own if own and own[0].role in _OPENS_CASE else own + shared[cut:]
        elif head.negated and not before.negated and _first_case(own) == len(own):
            pieces[at] = head, own + shared[cut:]  # "use tabs in Makefiles; do not use spaces"
    return pieces


def _first_case(words: Sequence[Word]) -> int:
    return next((at for at, word in enumerate(words) if word.role in _OPENS_CASE), len(words))


def _body(words: list[Word]) -> tuple[list[Word], tuple[str, ...]]:
    """A directive's own words, and the terms of the condition after them."""
    stop = len(words)
    for at, word in enumerate(words):
        if word.role in _CONDITIONS:
            return words[: min(stop, at)], terms(words[at:]) or ("if",)
        if stop > at and (word.role in _ENDS_BODY or word.role == "unless"):
            if word.role == "colon" and at + 2 == len(words):
                return words[:at] + words[at + 1 :], ()
            stop = at
    return words[:stop], ()


def _is_exception(following: str) -> bool:
    return bool(following and _EXCEPTION.match(following))


@lru_cache(1024)
def _frame(titles: tuple[str, ...], section: str) -> _Frame:
    case: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    negated = doubtful = False
    is_lead = not section
    for title in titles:
        own = _title(title)
        negated, doubtful, case = negated or own.negated, doubtful or own.doubtful, case + own.case
        under = (is_lead and own.under) or under
        is_lead |= title == section
    return _Frame(case, under, negated, doubtful)


@short_cache(1024)
def _title(title: str) -> _Frame:
    if title.rstrip("*_").endswith((".", "!")):  # the first sentence of a list item
        opening = words_of(" ".join(title.split(maxsplit=3)[:3]))[1]
        return _Frame(terms(words_of(title)[1])) if opening and opening[0].role == "if" else _Frame()
    words = words_of(title)[1]
    frame = frame_of(title) if _LIMITING.tags_in(title) else Frame()
    doubtful = any(word.role in NEGATIONS or word.role == "wrong" for word in words)
    if frame.conditional:
        return _Frame(case=terms(words) or ("if",), negated=frame.negated, doubtful=doubtful)
    return _Frame(under=terms(words), negated=frame.negated, doubtful=doubtful)
