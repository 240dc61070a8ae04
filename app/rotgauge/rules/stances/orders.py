"""Parses a sentence into orders on any subject: an action, what it is done to, and what narrows it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from rotgauge.rules.grammar import Sentence
from rotgauge.rules.grammar.heads import head_at
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.scope import frame_of
from rotgauge.rules.grammar.splitting import label_length, order_starts
from rotgauge.rules.grammar.tokens import any_has, first_with
from rotgauge.rules.stances.indirect import reworded
from rotgauge.rules.stances.predicates import MODALS, NEGATIONS, Predicate, predicate_of, stated_value
from rotgauge.rules.stances.vocabulary import TITLE_ROLES, Word, has_value, terms, words_of
from rotgauge.text.caching import short_cache

_ASIDE = re.compile(r"\(([^()]{0,300})\)")
_LONGEST_LABEL = 5
_LONGEST_ITEM = 8
_IN_ITEM = frozenset({"", "the", "any", "and", "or", "comma", "of", "in", "for", "to", "with", "about", "example"})
_HEDGES = frozenset({"unless", "soft", "lean"})
_ENDS_BODY = frozenset({"reason", "example", "pause", "colon"})
_Terms = tuple[str, ...]
_REMARKS = frozenset({"as", "it", "which", "this", "we"})
Piece = tuple[Predicate, list[Word]]
"""The head of an order, and the words after it."""
_CONDITIONS = ("if", "unsure")
_MOST_ORDERS = 8
_JOINS = frozenset({"comma", "pause", "colon", "and", "or", "but"})
_SUBORDINATES = frozenset({"if", "unsure", "relative", "reason", "example", "unless", "colon"})
_OPENS_CASE = frozenset({"if", "unsure", "in", "for", "with", "to", "about", "before", "after", "sequel"})
_OPENS_FRONT = _OPENS_CASE | {"reason"}
_AVOID = Word("avoid", "avoid")


class _Headings(Struct, frozen=True):
    """What the headings and lead-ins above a sentence do to its orders."""

    case: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    negated: bool = False
    doubtful: bool = False
    """It has a negation that may or may not reach the lines below."""
    lead: tuple[Word, ...] = ()
    """The start of a ban, which each item of its list completes: "Never mention:"."""


class Order(Struct, kw_only=True, gc=False):
    """One order on any subject: its predicate, its objects and its conditions."""

    head: Predicate
    body: list[Word]
    """The words after the verb, without reasons, examples and conditions."""
    case: tuple[str, ...]
    """The terms of its conditions."""
    under: tuple[str, ...]
    """The terms of its label or lead-in: "Python: use…"."""
    loose: bool
    """It has an exception, or is only a suggestion or one of several ways."""
    wording: str
    """Its sentence, after a lead-in such as "Never:" that negates or begins it."""
    roles: frozenset[str]
    """Those of the whole sentence."""
    language: str
    mild: bool = False
    """It says what to prefer."""
    routine: bool = False
    """Its condition names the work in hand ("when reviewing a post"), and no special case."""

    @property
    def is_hedged(self) -> bool:
        return bool(self.case) or self.loose or self.mild

    @property
    def standing(self) -> bool:
        """It outlasts its turn even if a user said it: a ban holds until lifted, but an order is done once."""
        is_ban = self.head.negated and not self.head.elliptic
        return "once" not in self.roles and (is_ban or not self.roles.isdisjoint(("always", "onward")))


def orders(sentence: Sentence, needs: frozenset[str] | None = None) -> Iterator[Order]:
    """The orders of a sentence, and its statements that give a value ("the limit is 5").

    With `needs`, a sentence is parsed only if one of its words has one of those roles.
    """
    if sentence.text.endswith("?"):
        return
    text, loose = _without_asides(sentence.text) if "(" in sentence.text else (sentence.text, False)
    language, words = words_of(text)
    if not words or words[-1].role == "question":
        return
    above = _frame(sentence.frames, sentence.section)
    is_item = bool(above.lead) and _completes(above.lead, words)
    words = reworded([*above.lead, *words] if is_item else words, language)
    if mild := any(word.role == "prefer" for word in words):
        words = _preferred(words)
    roles = frozenset([word.role for word in words])
    if needs and needs.isdisjoint(roles):
        return
    case, under, pieces = _labelled_pieces(words, language)
    if not pieces:
        return
    loose |= words[-1].role == "colon" or not _HEDGES.isdisjoint(roles)
    loose |= bool(pattern("exception", r"\W{0,3}{}", re.IGNORECASE).match(sentence.after))
    leads = [f"{title.rstrip(':')}:" for title in sentence.frames if (above.negated or is_item) and negates(title)]
    for head, rest in pieces:
        if above.negated:
            head.negated = head.marked = True
        elif above.doubtful and not head.negated:
            continue
        body, condition = _body(rest)
        yield Order(
            head=head,
            body=[Word(word.term) if word.role in TITLE_ROLES else word for word in body],
            case=above.case + case + condition,
            under=under or above.under,
            loose=loose or head.optional,
            wording=" ".join([*leads, sentence.text]),
            roles=roles,
            language=language,
            mild=mild,
            routine=bool(case) and _is_routine(words) and not condition,
        )


def _labelled_pieces(words: list[Word], language: str) -> tuple[_Terms, _Terms, list[Piece]]:
    """The terms of the sentence's condition, those of its label, and its pieces."""
    length = label_length(words)
    length = 0 if length > 1 and words[length - 2].role in NEGATIONS else length  # "Never: …" is no label
    label, rest = words[:length], words[length:]
    case, pieces = _pieces(rest, language)
    if not pieces:  # "Tone: formal"
        is_setting = label and len(rest) <= _LONGEST_LABEL and has_value(words)
        return case, (), [(Predicate(action="be", subject=label[:-1], stated=True), rest)] if is_setting else []
    if len(pieces) == 1 and pieces[0][0].stated and not has_value(words):
        return (), (), []
    if any(word.role in ("if", "for", "in") for word in label):
        return case + (terms(label) or ("if",)), (), pieces
    return case, terms([word for word in label if word.number is None]), pieces


def _completes(lead: Sequence[Word], words: Sequence[Word]) -> bool:
    """It names a thing, and is no sentence: "jQuery", under "Never use:"."""
    is_order = words[0].form == "imperative" and lead[-1].role == "avoid"
    return len(words) <= _LONGEST_ITEM and not is_order and all(word.role in _IN_ITEM for word in words)


def _preferred(words: list[Word]) -> list[Word]:
    """ "Prefer X over Y" as "use X instead of Y"."""
    at = next(at for at, word in enumerate(words) if word.role == "prefer")
    rest = words[at + 1 :]
    if rest and rest[0].role == "to":
        del rest[0]
    has_verb = len(rest) > 1 and rest[0].action and (rest[0].form == "gerund" or len(rest) < len(words) - at - 1)
    verb = Word("use", action=rest.pop(0).action if has_verb else "use", form="imperative")
    for link in ("instead", "over", "to"):
        if found := next((at for at, word in enumerate(rest) if word.role == link), 0):
            rest[found] = Word("instead", "instead")
            break
    return [*words[:at], verb, *rest]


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


def _body(words: list[Word]) -> tuple[list[Word], tuple[str, ...]]:
    """An order's own words, and the terms of the condition after them."""
    stop = len(words)
    for at, word in enumerate(words):
        if word.role in _CONDITIONS:
            return words[: min(stop, at)], terms(words[at:]) or ("if",)
        is_remark = word.role == "comma" and at + 1 < len(words) and _opens_remark(words[at + 1])
        if stop > at and (is_remark or word.role in _ENDS_BODY or word.role == "unless"):
            if word.role == "colon" and at + 2 == len(words):
                return words[:at] + words[at + 1 :], ()
            stop = at
    return words[:stop], ()


def _opens_remark(word: Word) -> bool:
    """After a comma: "…, as it saves time", "…, following the guide"."""
    return word.text in _REMARKS or (word.form == "gerund" and bool(word.action) and word.stem.isascii())


def _pieces(words: list[Word], language: str) -> tuple[tuple[str, ...], list[Piece]]:
    """The terms of what is fronted, and each head with the words after it."""
    heads = _heads(words) or ([(0, stated)] if (stated := stated_value(words)) else [])
    if not heads:
        return (), []
    front = words[: heads[0][0]]
    if front and _is_remark(front, words[len(front)]):
        front = []
    elif _qualifies(front) or (language != "en" and front and front[0].role == "to"):  # "to" names a purpose
        words, front = [*words, *(word for word in front if word.role != "comma")], []
    stops = [start for start, _ in heads[1:]] + [len(words)]
    pieces = [(head, words[head.end : stop]) for (_, head), stop in zip(heads, stops, strict=True)]
    fronted = terms(front) or tuple(word.role for word in front if word.role in ("if", "sequel"))
    return fronted, _completed(pieces)


def _heads(words: list[Word]) -> list[tuple[int, Predicate]]:
    """Where each order of the sentence begins, and its predicate."""
    heads: list[tuple[int, Predicate]] = []
    starts, is_subordinate = _starts(words), False
    for at, word in enumerate(words if starts else ()):
        if not (word.role or at in starts):
            continue
        head = _predicate_at(words, at) if at in starts else None
        if not heads:
            is_free = not at or words[0].role in _OPENS_FRONT or words[at - 1].role in ("pause", "reason")
            heads += [(at, head)] if head and (is_free or head.marked) else []
        elif head := _following(head, heads[-1][1], words, at, is_subordinate):
            heads.append((at - (words[at - 1].role in _JOINS), head))
        is_subordinate = bool(heads) and not head and (is_subordinate or word.role in _SUBORDINATES)
    return heads[:_MOST_ORDERS]


def _starts(words: list[Word]) -> set[int]:
    """The parser's starts, on both sides of a colon, and those after a fronted phrase that has no comma."""
    starts = {0}
    if any_has(words, "mark", "conjunction", "consequence"):
        colon = first_with(words, 0, ("colon",)) + 1
        starts = {at for _, at in order_starts(words)} | {colon + at for _, at in order_starts(words[colon:])}
    if not words or words[0].role not in _OPENS_FRONT or words[0].role == "if":
        return starts
    later = range(1 if words[0].role in ("unsure", "reason") else 2, len(words))
    return starts - {0} | {at for at in later if _surely_starts(words[at])}


def _surely_starts(word: Word) -> bool:
    return word.has("imperative", "you", "negation.verbal", "standing.always") or (
        word.language != "en" and word.has("negation", "modal")
    )


def _following(
    head: Predicate | None, previous: Predicate, words: list[Word], at: int, is_subordinate: bool
) -> Predicate | None:
    """The predicate of a further order, with what it takes over from the one before."""
    role = words[at].role
    if at < previous.end or not (role in _JOINS or words[at - 1].role in _JOINS or role == "instead"):
        return None
    if head is None:
        # "Tabs, not spaces" forbids the same action on another thing.
        is_contrast = role == "instead" or (role in ("not", "never") and words[at - 1].role in _JOINS)
        if is_contrast and not (is_subordinate or previous.negated):
            return Predicate(action=previous.action, end=at + 1, negated=True, marked=True, elliptic=True)
        return None
    join = role if role in _JOINS else words[at - 1].role
    if join == "and" and not head.subject and any(word.role in MODALS for word in words[at : at + 2]):
        head.subject = previous.subject  # "the library should keep X and must drop Y"
    if head.marked or join == "pause":
        return head
    is_option = join == "or" and at > previous.end and words[at - 1].form == "imperative"  # "answer ALLOW or REMOVE"
    is_one_deed = previous.negated and join == "and"  # "never copy and paste" forbids the two together
    if is_subordinate or is_option or is_one_deed:
        return None
    return _continuing(head, previous, words, at - (role not in _JOINS))


def _is_remark(front: Sequence[Word], following: Word) -> bool:
    """What is fronted gives a reason, or names what the model does all the time, and so sets no condition."""
    first = front[0]
    if _is_routine(front):
        return front[1].action in ("reply", "chat") and set(terms(front[2:])) <= {"user", "question"}
    if any(word.role in _CONDITIONS or word.role == "unless" for word in front):
        return False
    is_led = following.role == "opener" and front[-1].role != "comma"
    is_reason = first.role == "reason" or first.text == "as" or front[-1].role == "reason"
    is_fact = (
        front[-1].role in ("pause", "colon") and first.role not in _OPENS_CASE and any(w.role == "is" for w in front)
    )
    return is_led or is_reason or is_fact or (first.role == "for" and any(word.stem == "reason" for word in front))


def _qualifies(front: Sequence[Word]) -> bool:
    """ "For each decision, …" and "before you commit, …" say the same at the end of the sentence."""
    return len(front) > 1 and (
        front[0].role == "before"
        or (front[0].role in ("for", "in") and (front[1].role == "every" or terms(front) in (("end",), ("start",))))
    )


def _continuing(head: Predicate, previous: Predicate, words: list[Word], at: int) -> Predicate:
    """Gives the head what it shares with the one before it, as "share" does in "never log or share"."""
    join = words[at].role
    if previous.negated and join != "but":
        head.negated = at == previous.end or any(word.role == "or" for word in words[at : at + 30])
    elif join == "or":
        head.optional = previous.optional = True
    if head.negated == previous.negated:
        head.marked, head.firm, head.subject = previous.marked, previous.firm, previous.subject
        head.optional |= previous.optional
        head.joined = True
    return head


def _completed(pieces: list[Piece]) -> list[Piece]:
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


def _is_routine(words: Sequence[Word]) -> bool:
    return len(words) > 1 and words[0].role == "if" and words[1].form == "gerund"


@lru_cache(1024)
def _frame(titles: tuple[str, ...], section: str) -> _Headings:
    case: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    negated = doubtful = False
    is_lead = not section
    own = _Headings()
    for title in titles:
        own = _title(title)
        negated, doubtful, case = negated or own.negated, doubtful or own.doubtful, case + own.case
        under = (is_lead and own.under) or under
        is_lead |= title == section
    return _Headings(case, under, negated, doubtful, own.lead)


def negates(title: str) -> bool:
    """The heading or lead-in turns the lines under it into bans, as "Never:" does."""
    own = _title(title)
    return own.negated or bool(own.lead)


@short_cache(1024)
def _title(title: str) -> _Headings:
    if title.rstrip("*_").endswith((".", "!")):  # the first sentence of a list item
        opening = words_of(" ".join(title.split(maxsplit=3)[:3]))[1]
        return _Headings(terms(words_of(title)[1])) if opening and opening[0].role == "if" else _Headings()
    language, words = words_of(title)
    bans = [word for word in words if word.role in NEGATIONS or word.term == "forbidden"]
    if (
        len(bans) == 1
        and all(map(pattern("bare_ban_term").fullmatch, terms(words)))
        and all(word.role not in ("if", "unless") for word in words)
    ):
        return _Headings(negated=True, lead=(_AVOID,))  # "Things you must never do"
    if bans and (lead := _open_ban(words, language)):
        return _Headings(doubtful=True, lead=lead)
    limit = frame_of(title)
    doubtful = bool(bans) or any(word.role == "wrong" for word in words)
    if limit.conditional:
        return _Headings(case=terms(words) or ("if",), negated=limit.negated, doubtful=doubtful)
    return _Headings(under=terms(words), negated=limit.negated, doubtful=doubtful)


def _open_ban(words: Sequence[Word], language: str) -> tuple[Word, ...]:
    head = _predicate_at(words, 0) if words[-1].role == "colon" else None
    if head and head.negated and all(word.role in ("colon", "pointer", "any", "of") for word in words[head.end :]):
        return tuple(words[: head.end])
    return ()


def _predicate_at(words: Sequence[Word], start: int) -> Predicate | None:
    head = head_at(words, start)
    return predicate_of(words, start, head) if head else None
