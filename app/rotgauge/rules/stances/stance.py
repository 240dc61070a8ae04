"""Reads and compares stances: orders that require or forbid one action on one thing."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from rotgauge.model.rules import Constraint
from rotgauge.rules.kinds.base import Conflicting
from rotgauge.rules.stances.base import Scoped, UntestedKind
from rotgauge.rules.stances.orders import Order
from rotgauge.rules.stances.vocabulary import ADVERB, VERBAL, Word, table, term_class, terms

_MOST_THINGS = 6
_MOST_TERMS = 6
_BOUNDS = frozenset({"most", "least", "over", "under", "exactly"})
_LISTS = frozenset({"comma", "and", "or"})
_IN_THING = _LISTS | {
    "",
    "the",
    "every",
    "any",
    "filler",
    "of",
    "only",
    "pointer",
    "speaker",
    "you",
    "always",
    "adverb",
}
_OPENS_OBJECT = ("the", "every", "any", "relative")
_NARROWS = frozenset({"", "before", "after", "not", "no", "without", "pointer", "pronoun", "over", "under", "adverb"})
_CARRIERS = term_class("carriers")
_WORKS = term_class("works")
_TEXTS = term_class("texts")
_AS_THING: dict[str, str] = table("common")["thing_of_action"]
_SPOKEN = frozenset({"explanation", "opinion", "advice", "diagnosis"})
_WORKING = frozenset({"write", "work"})
_ASKING = frozenset({"ask", "request", "question"})
_OPPOSITES = {"omit": "include", "skip": "include", "hide": "reveal", "disable": "enable", "deny": "allow"}
_BARE = term_class("bare")
_DEVICES = term_class("devices")
_ANSWERING = frozenset({"reply", "reveal", "return", "include"})
_PRODUCING = _ANSWERING | {"write", "format"}
_EXPLANATION = Word("explanation")
_IN = Word("in", "in")


class Stance(Scoped, frozen=True, kw_only=True):
    """One action on one thing, required or forbidden."""

    action: str
    thing: tuple[str, ...]
    """The terms of its object."""
    limits: tuple[str, ...] = ()
    """The terms that say where, how and for whom."""
    forbidden: bool = False
    noun: str = ""
    """The main term of its object, where the order of the words shows it."""
    spoken: bool = False
    """It is about what the reader is shown."""
    tacit: bool = False
    """It bans a thing, and not the mention of it: "pets are not allowed"."""
    vague: bool = False
    """A word of the thing before it may narrow it too: "subjective advice or comments"."""
    definite: bool = False
    """It picks out one of its sort: "the stage field"."""
    routine: bool = False
    """Its condition names the work in hand, and no special case."""
    sweeping: bool = False
    """It leaves no room for an exception: a ban with "any", or a duty with "every" or to tell on request."""

    @property
    def places(self) -> set[str]:
        return {*self.case, *self.limits} - _WORKING

    @property
    def matter(self) -> frozenset[str]:
        return frozenset((*self.thing, *self.places))

    def __repr__(self) -> str:
        """Leaves out how strongly it is worded, so that "never" and "do not" make the same id."""
        return f"Stance{(self.forbidden, self.action, self.thing, self.limits, self.case, self.loose)}"


class StanceKind(UntestedKind[Stance]):
    """Kind `stance`. "Never push" conflicts with "always push", since the ban covers the duty."""

    name = "stance"

    def constraints(self, order: Order) -> Iterator[Stance]:
        for own in () if order.head.stated else (order, *_implications(order)):
            yield from self._stances(own)

    def _stances(self, order: Order) -> Iterator[Stance]:
        head, body = order.head, _without_listener(order.body, order.head.action)
        things, rest, either = _things(body, head.negated)
        verb, things, rest = _object(order, body, things, rest)
        action, forbidden = _OPPOSITES.get(verb, verb), head.negated != (verb in _OPPOSITES)
        if head.passive:
            own, placed, _ = _things(head.subject, head.negated)
            things, rest = [[*first, *thing] for first in own for thing in things][:_MOST_THINGS], [*placed, *rest]
        elif head.subject and head.subject[-1].term == "user":
            return  # it tells someone else what to do
        elif action in ("include", "use", "be") or (head.subject and _is_text(head.subject[-1])):
            rest = [*head.subject, *rest]
        else:
            action = " ".join((*terms(head.subject), action))
        roles = {word.role for word in body}
        limits = {word.term for word in rest if word.role in _NARROWS and word.term != "user"}
        limits.update(word.term for word in (*head.adverbs, *body) if word.role == "adverb")
        is_empty = not limits and (action in ("be", "do", "reply") or "pronoun" in roles)
        if action == "chat" or (not any(things) and (is_empty or "pronoun" in limits)):
            return
        is_placed_in_reply = any(word.role == "reply" for word in (*head.subject, *body))
        is_universal = "every" in roles and not head.negated
        # "Do not run all tests" allows some.
        is_partial = (
            head.negated and bool(body) and body[0].role == "every" and not order.roles.isdisjoint(("dont", "not"))
        )
        for words in things:
            thing = terms(words)[:_MOST_TERMS]
            yield Stance(
                action=_action(action, thing),
                thing=thing,
                limits=tuple(sorted(limits)),
                forbidden=forbidden,
                noun="" if "pronoun" in roles else _noun(words, order.language, forbidden),
                spoken=action == "reveal" or not _SPOKEN.isdisjoint(thing) or is_placed_in_reply,
                sweeping=not order.roles.isdisjoint(("absolute", "any") if forbidden else ("every",))
                or (not forbidden and not _ASKING.isdisjoint(order.case) and verb in ("include", "reveal")),
                routine=order.routine,
                firm=head.firm or "absolute" in roles or (forbidden and "any" in roles) or is_universal,
                marked=head.marked,
                always="always" in order.roles or is_universal,
                mild=order.mild,
                vague=len(words) == 1 and len(things[0]) > 1,
                definite=bool(body) and body[0].text == "the",
                tacit=action == "supply" and _DEVICES.isdisjoint(thing),
                case=order.case,
                under=order.under,
                # What "this file" stands for is not known.
                loose=order.loose or is_partial or ("pointer" in roles and _points(body)) or (either and not forbidden),
            )

    def topics(self, constraint: Stance) -> Iterable[Hashable]:
        own = [(constraint.action, term) for term in constraint.thing]
        # A ban with no object ("never escalate") reaches every use of its verb, unless that is too common to say much.
        if own and constraint.forbidden:
            return [max(own, key=lambda topic: len(topic[1]))]  # a duty that it covers has every one of its terms
        return own if own and constraint.action in ("include", "use") else [*own, (constraint.action, "")]

    def conflicts(self, constraint: Stance, other: Constraint) -> Conflicting:
        """`MAYBE` if the duty can be read as an exception to the ban."""
        if not isinstance(other, Stance) or not constraint.forbidden or other.forbidden:
            return Conflicting.NO
        if not constraint.may_meet(other) or not _covers(constraint, other):
            return Conflicting.NO
        if _is_head_on(constraint, other) and _meet(constraint, other):
            return Conflicting.YES
        is_plain = (
            constraint.marked and constraint.thing and not (constraint.case or constraint.mild or constraint.vague)
        )
        return Conflicting.MAYBE if is_plain else Conflicting.NO


def _object(
    order: Order, body: list[Word], things: list[list[Word]], rest: Sequence[Word]
) -> tuple[str, list[list[Word]], Sequence[Word]]:
    """The verb, its objects and the words after them, where the sentence only implies the object."""
    verb = order.head.action
    if body and body[0].role == "pronoun" and not _ASKING.isdisjoint(order.case):  # "if asked for the price, give it"
        things, rest = [[Word(term) for term in order.case if term not in _ASKING | {"user"}]], body[1:]
    if verb in _AS_THING and all(terms(thing) in ((), ("user",), (_AS_THING[verb],)) for thing in things):
        return "include", [[Word(_AS_THING[verb])]], rest
    if verb in _AS_THING and verb not in ("explain", "greet") and len(things) == 1:
        return "include", [[Word(_AS_THING[verb])]], body  # "comment your code" adds comments to it
    return verb, things, rest


def _action(action: str, thing: Sequence[str]) -> str:
    """The one name for verbs that mean the same with this object: to use, write or add a comment."""
    if action in ("include", "write") and not _WORKS.isdisjoint(thing) and _DEVICES.isdisjoint(thing):
        return "make"
    is_device = action in ("use", "write", "make") and not _DEVICES.isdisjoint(thing)
    return "include" if is_device or action in ("reveal", "supply") else action


def _covers(ban: Stance, duty: Stance) -> bool:
    """To do the duty is to do what is banned."""
    if ban.tacit and duty.spoken:
        return False
    nouns = (ban.noun,) if ban.noun else ban.thing
    if ban.action != duty.action or (ban.thing and duty.noun not in ("", *nouns, *_CARRIERS)):
        return False
    if not set(ban.thing) <= set(duty.thing) or not set(ban.limits) <= {*duty.limits, *duty.thing, *duty.case}:
        return False
    # A key may go into a request, and yet not be shown.
    return not (ban.thing and ban.spoken and not ban.limits and not duty.spoken and _further(ban, duty) - _TEXTS)


def _further(ban: Stance, duty: Stance) -> set[str]:
    return {term for term in duty.limits if term[0] != ADVERB}.difference(ban.limits, ban.case)


def _is_head_on(ban: Stance, duty: Stance) -> bool:
    """ "Do not add comments. Add comments to public functions." is only a default and its exception."""
    further = _further(ban, duty)
    if ban.mild:
        return not further and ban.thing == duty.thing
    if not ban.thing and (further or duty.thing):
        return bool(ban.limits and ban.marked) or (ban.firm and duty.firm and not duty.case)
    if not further:
        is_wide = (ban.marked or len(ban.thing) > 1) and not duty.definite
        return is_wide or duty.firm or ban.firm or set(ban.thing) == set(duty.thing)
    return ban.firm or duty.firm or bool(ban.limits)


def _meet(ban: Stance, duty: Stance) -> bool:
    """There is a case in which both apply, and neither is an exception to the other."""
    # A place may be named before the order or after it.
    if ban.shares_case(duty) or (ban.case != duty.case and ban.places == duty.places):
        return True
    if ban.case:
        return ban.routine and ban.firm and duty.always and not duty.case
    # To be asked for the thing is the very case that a firm ban is there for.
    on_request = not _ASKING.isdisjoint(duty.case) and set(duty.case) <= {"user", *_ASKING, *duty.thing, *duty.limits}
    return (on_request and (ban.firm or ban.spoken)) or (ban.firm and (duty.always or duty.routine))


def _is_text(word: Word) -> bool:
    return word.role == "reply" or word.term in _TEXTS


def _things(body: Sequence[Word], negated: bool) -> tuple[list[list[Word]], Sequence[Word], bool]:
    """The objects of the verb, the words after them, and whether "or" joins them."""
    things: list[list[Word]] = [[]]
    end = 0
    while end < len(body) and (thing := _with_word(things[-1], body, end, negated)) is not None:
        things[-1:] = [thing, []] if body[end].role in _LISTS else [thing]
        end += 1
    filled = [thing for thing in things if thing][:_MOST_THINGS] or [[]]
    return filled, body[end:], any(word.role == "or" for word in body[:end])


def _with_word(thing: list[Word], body: Sequence[Word], at: int, negated: bool) -> list[Word] | None:
    """An object's words once the one at this index is read. None if the objects end before it."""
    word = body[at]
    following = body[at + 1].role if at + 1 < len(body) else "end"
    if word.role in _BOUNDS or word.number is not None:
        return [*thing, Word(word.term)] if negated else thing  # a ban on so many is no ban on the thing
    if word.role == "reply":
        return [*thing, Word("reply")] if thing or following else None
    if word.role not in _IN_THING or (word.form in VERBAL and thing and following in _OPENS_OBJECT):
        return None  # as at "explaining" in "a comment explaining the change", and not in "error handling"
    if word.role in ("the", "any", "every") and terms(thing) == ("user",):
        return []  # "ask the user a question"
    return [*thing, word] if not word.role or (word.role == "of" and thing) else thing


def _without_listener(body: list[Word], action: str) -> list[Word]:
    """Makes "ask the user for their name" into "ask the user's name", and "tell them about X" into "tell X"."""
    at = next((at for at, word in enumerate(body[:3]) if word.role in ("for", "about")), None)
    if action not in ("ask", "reveal") or at is None or (body[at - 1].term != "user" if at else body[at].role == "for"):
        return body
    if action == "ask" and at:
        return [body[at - 1], *(word for word in body[at + 1 :] if word.role != "the")]
    return body[at + 1 :] if body[at].role == "about" else body


def _points(body: Sequence[Word]) -> bool:
    return next((word.role for word in body if word.role in ("pointer", "relative")), "") == "pointer"


def _noun(words: Sequence[Word], language: str, forbidden: bool) -> str:
    if language != "en":  # only a guess, which may keep a duty from a ban, but never a ban from a duty
        nouns = (word.term for word in words if not word.role and word.form != "adjective" and word.term != "user")
        return "" if forbidden else next(nouns, "")
    noun = ""
    for word in words:
        if word.role == "of":
            break
        if word.stem.isalpha() or not (noun and word.stem):  # and no name, as in "the file `a.py`"
            noun = word.term
    return noun


def _implications(order: Order) -> Iterator[Order]:
    """The further orders that one implies: to give only a verdict is to give no explanation."""
    action, negated, body = order.head.action, order.head.negated, order.body
    named = [word.term for word in body if not word.role]
    if action == "ask" and (named == ["question"] or (not negated and "question" in named)):
        yield _implied(order, "include", body, negated)
    elif action == "supply" and _DEVICES.isdisjoint(named):
        yield _implied(order, "use", body, negated)
    if not negated:
        yield from _of_duty(order)


def _of_duty(order: Order) -> Iterator[Order]:
    head, body = order.head, order.body
    if at := next((at for at, word in enumerate(body) if word.text == "using"), 0):
        yield _implied(order, "use", body[at + 1 :])
    if head.action in _ANSWERING and _is_bare(order):
        yield _implied(order, "reveal", [_EXPLANATION], negated=True, firm=True)
    if head.action == "explain" and body and all(word.term != "comment" for word in body):
        yield _implied(order, "include", [_EXPLANATION, _IN, *body])
    if head.action == "recommend" and body and body[0].form not in VERBAL:
        yield _implied(order, "reveal", body)
    if head.action == "preserve" or (head.action == "keep" and any(word.term == "original" for word in body)):
        kept = [word for word in body if word.term not in ("original", "exact")]
        firm = head.firm or len(kept) < len(body) or any(word.role == "every" for word in body)
        for action in ("change", "correct", "delete") if terms(kept) else ():
            yield _implied(order, action, kept, negated=True, firm=firm)
    yield from _adjuncts(order)


def _implied(order: Order, action: str, body: list[Word], negated: bool = False, firm: bool = False) -> Order:
    head = replace(order.head, action=action, negated=negated, firm=firm or order.head.firm)
    return replace(order, head=head, body=body)


def _is_bare(order: Order) -> bool:
    """As in "answer with a single word" and "output only the label"."""
    body = order.body
    if "only" not in order.roles and not any(word.number == 1 for word in body):
        return False
    named = [word for word in body if word.role not in ("the", "only", "with", "in", "exactly", "filler")]
    if len(named) == 2 and named[0].number == 1:
        return named[1].term == "word"
    is_phrase = 0 < len(named) <= 3 and all(word.role in ("", "reply") for word in named)
    return is_phrase and any(word.role == "only" for word in body) and (named[-1].role or named[-1].term) in _BARE


def _adjuncts(order: Order) -> Iterator[Order]:
    """ "End the summary with a question" includes one, and "answer with no explanation" bans one."""
    body, action = order.body, order.head.action
    action = "adorn" if action in ("open", "close") else action
    marks = [at for at, word in enumerate(body[:-1]) if word.role in ("with", "without")]
    if not marks:
        return
    at = next((at for at in marks if body[at].role == "without" or body[at + 1].role == "no"), None)
    first = body[(marks[0] if at is None else at) + 1]
    if at is None:
        own = body[marks[0] + 1 :]
        is_added = action == "adorn" or (
            (action in _PRODUCING or action == "explain") and any(word.term in _DEVICES for word in own)
        )
        if is_added and (first.form not in VERBAL or first.term in _DEVICES):
            yield _implied(order, "include", [*own, _IN, *_host(body[: marks[0]], action == "reply")])
    elif action in (*_PRODUCING, "adorn") and not (
        first.form == "gerund" and first.action and first.term not in _DEVICES
    ):
        own = body[at + 1 + (first.role == "no") :]
        host = _host(body[: marks[0]], action in ("reply", "reveal"))
        yield _implied(order, "include", [*own, _IN, *host], negated=True, firm=first.role == "no")


def _host(words: Sequence[Word], is_whole: bool) -> list[Word]:
    """What the adjunct is limited to. Where that is the whole reply, only a named sort of text limits it."""
    return [word for word in words if word.term in _TEXTS or not (is_whole or word.role == "reply")]
