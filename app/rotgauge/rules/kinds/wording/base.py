"""Helpers of the wording kinds: whether a clause requires or forbids a thing, and how often it may occur."""

import re
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

from rotgauge.model.rules import Boundary, Constraint
from rotgauge.rules.grammar import Clause, Scope, Token, quantity_before
from rotgauge.rules.grammar.clause import WRITING
from rotgauge.rules.grammar.scope import ELSEWHERE
from rotgauge.rules.grammar.tokens import any_has, first_with
from rotgauge.rules.kinds.base import KEPT, C, Conflicting, Result, RuleKind, broken, conflict_if
from rotgauge.rules.kinds.boundary import pieces_of
from rotgauge.rules.kinds.wording.constraints import Choice, Contains, Counted, Words
from rotgauge.rules.reply_text import ReplyText

N = TypeVar("N", bound=Counted)
URL = r"(?:https?://|www\.)[^\s<>)\]]{1,2000}"
_NOT_PROSE = re.compile(rf"`[^`\n]{{1,400}}`|{URL}")
THINGS = ("sign", "emoji", "casing", "feature", "term")
USING = ("verb.use", "verb.add", "verb.contain", "verb.insert", "verb.say", "verb.occur", "verb.type", "holding")
_IDLE = ("filler", "only", "whole", "standing", "whatsoever", "determiner", "modifier", "all_of", "plenty")
_AMOUNT = ("number", "bound", "bound_after", "times")
_KNOWN_ITEMS = ("language", "format", "noun.setting", "amount", "tally")
_JOINS = ("comma", "conjunction", "preposition.of", "one_of")
_LEAD = (*_IDLE, *_AMOUNT, *THINGS, *_JOINS, "pointer", "single", *_KNOWN_ITEMS)
_OPENS_ASIDE = ("mark", "conjunction", "without", "negation", "concession", "material.example", "condition")
_REACH = 14
_MOST_FOUND = 12


class WordingKind(RuleKind[C]):
    """A kind whose constraints are compared with all others on wording, and with required starts and ends."""

    # The parser takes an unknown object, such as a keyword, for another subject. `is_general` decides instead.
    scopes = frozenset(Scope)

    def topics(self, constraint: C) -> Iterable[Hashable]:
        return ("wording", "starts-with", "ends-with")


class CountingKind(WordingKind[N]):
    """A kind that limits how often something occurs. It conflicts with a required text that has too many."""

    @abstractmethod
    def count(self, constraint: N, text: str) -> int:
        """How often the thing surely occurs in the text."""

    def is_same_thing(self, constraint: N, other: N) -> bool:
        return True

    def conflicts(self, constraint: N, other: Constraint) -> Conflicting:
        if constraint.most is None:
            return Conflicting.NO
        if isinstance(other, type(constraint)) and self.is_same_thing(constraint, other):
            return conflict_if(other.floor > constraint.most)
        for choices in required_texts(other):
            if all(self.count(constraint, text) > constraint.most for text in choices):
                return Conflicting.YES
        return Conflicting.NO


def required_texts(constraint: Constraint) -> list[tuple[str, ...]]:
    """The texts that a rule puts into every reply: one from each tuple."""
    if isinstance(constraint, Boundary) and not constraint.forbidden:
        return [tuple(" ".join(template) for template in constraint.templates)]
    if isinstance(constraint, Contains) and constraint.phrases and not constraint.forbidden:
        return [tuple(" ".join(pieces_of(phrase)) for phrase in constraint.phrases)]
    if isinstance(constraint, Choice):
        return [constraint.options]
    if isinstance(constraint, Words) and constraint.floor:
        return [constraint.words] if constraint.either else [(word,) for word in constraint.words]
    return []


def prose_of(reply: ReplyText) -> str:
    """The reply without code and URLs, which have a spelling of their own."""
    return _NOT_PROSE.sub(" ", reply.without_code)


def verify_count(constraint: Counted, found: int, what: str) -> Result:
    if constraint.most is not None and found > constraint.most:
        allowed = f"at most {constraint.most}" if constraint.most else "none"
        return broken(f"it has {found} {what}, and may have {allowed}")
    return broken(f"it has {found} {what}, and needs at least {constraint.floor}") if found < constraint.floor else KEPT


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else noun + ("es" if noun.endswith("sh") else "s")


class Bounds(NamedTuple):
    """How often something may occur. With neither bound, it must occur."""

    least: int | None = None
    most: int | None = None


NONE = Bounds(most=0)
SOME = Bounds()


def places(clause: Clause, *tags: str) -> list[int]:
    """Where the tags stand, in the clause's own words or in what describes the piece asked for ("a poem that has…")."""
    describes = clause.at(clause.main.stop, "subordinator.relative", "holding") and clause.verb_has(*WRITING)
    stop = len(clause.tokens) if describes and clause.scope in (Scope.WORK, Scope.REPLY) else clause.main.stop
    return [at for at in range(clause.main.start, stop) if clause.tokens[at].has(*tags)][:_MOST_FOUND]


def is_at_edge(clause: Clause) -> bool:
    """It is about how the reply starts or ends, which another kind reads."""
    return any_has(clause.tokens[: clause.main.stop], "place.start", "place.end", "edge", "affix")


def governor(clause: Clause, first: int) -> int:
    """The word on which a thing depends: the verb of "use no more than two commas or dashes"."""
    at = first - 1
    while at >= max(clause.main.start, first - _REACH) and at != clause.verb:
        if quantity := quantity_before(clause.tokens, at + 1) if clause.at(at, "number") else None:
            at = min(at, quantity.first) - 1
        elif clause.at(at, *_LEAD) and not clause.at(at, "negation", "preposition.in"):
            at -= 1
        elif clause.at(at, "noun.reply", "noun.work") and clause.at(
            place := clause.skip(at - 1, *_IDLE, step=-1), "preposition.in"
        ):
            at = place - 1  # "include in your reply the word…"
        elif clause.at(at - 1, "comma") and clause.at(at + 1, "comma", "conjunction") and not clause.tokens[at].tags:
            at -= 1  # another item of the same list
        else:
            break
    return at


def forbids(clause: Clause, first: int, last: int) -> bool | None:
    """Whether the thing at these tokens is forbidden or required. None if it is neither, for the whole reply."""
    if not is_general(clause, first, last):
        return None
    described = clause.tokens[clause.main.stop + 1 : first]
    if not all(token.has(*_LEAD, *USING, "negation", "modal", "copula", "preposition") for token in described):
        return None  # "people who try to avoid…" is about them
    if clause.at(first, "blacklist"):
        return True
    if clause.at(first, "manner") and (clause.may_have_verb(*WRITING)):
        return clause.forbids(first)  # a case ending does the work of "in"
    at = governor(clause, first)
    if at < clause.main.start or (clause.verb is not None and first < clause.verb):  # it is the subject
        states = clause.may_have_verb(*USING, *WRITING, "mark", "whatsoever", "place", "preposition", "verb.omit")
        return clause.negated != clause.verb_has("verb.omit") if states else None
    return _forbids_after(clause, at)


def _forbids_after(clause: Clause, at: int) -> bool | None:
    """As `forbids`, by the word that governs the thing."""
    if clause.at(at, "negation", "without", "other_than", "verb.omit"):
        return clause.at(at, "negation") or not clause.negated or at < (clause.verb or 0)
    if at == clause.verb:
        repeats = clause.verb_has("verb.repeat") and clause.has("times")
        return clause.negated if repeats or clause.verb_has(*USING, *WRITING, "verb.cap") else None
    if clause.at(at, "preposition.to") and clause.verb_has("verb.cap", "verb.shape") and not clause.negated:
        return False if clause.at(at + 1, *_AMOUNT) else None  # "limit yourself to one emoji"
    # "This note with emojis" has them already.
    has_it = clause.at(at, "preposition.with") and clause.at(at - 2, "pointer", "passing.mine") and not clause.negated
    if has_it or not clause.at(at, *USING, "preposition.with", "preposition.in", "copula", "noun.reply", "colon"):
        return None
    before = clause.skip(at - 1, "modal", "filler", "only", step=-1)
    if before >= (clause.verb or 0) and clause.at(before, "without", "negation"):
        return not (clause.negated and clause.at(before, "without"))
    if at > clause.main.stop:
        return any_has(clause.tokens[clause.main.stop : at], "negation")
    return clause.negated if clause.may_have_verb(*USING, *WRITING) else None


def is_general(clause: Clause, first: int, last: int) -> bool:
    """Nothing around these tokens confines the clause to a file, a part of the reply or some other thing."""
    if clause.is_under(Scope.PART, Scope.OTHER):
        return False
    if clause.scope in (Scope.PART, Scope.OTHER):
        # The parser took the thing itself for what the clause is about, or else the clause is about something else.
        if not clause.target or clause.target.start > last:
            return False
        before = [token for token in clause.tokens[:first] if not token.has(*THINGS, "one_of", "options")]
        is_placed = any_has(clause.tokens[last + 1 : clause.main.stop], "noun.reply") and clause.verb_has(*WRITING)
        if any_has(before, *ELSEWHERE, "noun.part") or not (
            is_placed or all(word.is_known for word in before[clause.main.start :])
        ):
            return False
    return is_open_after(clause, last)


def is_open_after(clause: Clause, last: int) -> bool:
    """What follows does not narrow the thing, as in "commas in numbers" or "comma splices"."""
    for at, token in enumerate(clause.tokens[last + 1 : last + 1 + 2 * _REACH], last + 1):
        if token.has("comma", "conjunction") and clause.at(clause.skip(at, "comma", "conjunction"), *THINGS):
            continue
        if token.has("without") and clause.negated:
            return False  # "never say it without a reason" allows it with one
        follows_reply = clause.at(at - 1, "noun.reply", "noun.work") and not clause.negated
        if token.has("preposition.to") and (follows_reply or clause.at(at + 1, "aiming")):
            return True  # "to keep it formal" gives a reason
        if token.has("preposition.from", "preposition.to") and clause.at(clause.skip(at + 1, *_IDLE), "noun.work"):
            return False  # "quotes from the article"
        if _ends_order(token) or (token.has("preposition.about") and clause.scope is Scope.WORK):
            return True
        if not _narrows_nothing(clause, at):
            return False
    return True


def _narrows_nothing(clause: Clause, at: int) -> bool:
    if clause.at(at, "noun.reply", "noun.work", "language") and clause.at(at - 1, "preposition", *_IDLE):
        return True
    if clause.at(at, *_IDLE, *_AMOUNT, *THINGS, *USING, "preposition", "modal", "copula", "you", "pointer", "quote"):
        is_part = clause.at(at, "noun.part") and not clause.at(at, "sign")
        return not (is_part and clause.at(at - 1, "preposition", "determiner"))
    return at == clause.verb or clause.at(at, "noun.reply", "noun.setting", "verb.write") or _is_implied(clause, at)


def _is_implied(clause: Clause, at: int) -> bool:
    """As "in it" and "to the user" are, in any rule on the reply."""
    before = clause.skip(at - 1, "determiner", step=-1)
    if clause.at(at, "pronoun"):
        return clause.at(before, "preposition.in") and clause.scope is not Scope.IMPLIED
    return clause.at(at, "asker") and clause.at(before, "preposition.to")


def _ends_order(token: Token) -> bool:
    if token.has("subordinator"):
        return not token.has("subordinator.relative")
    return token.has(*_OPENS_ASIDE) and not token.has("modal")


def bounds_of(clause: Clause, first: int, last: int, forbidden: bool) -> Bounds | None:
    """How often the thing may occur. None if a number is given that is not understood."""
    tokens = clause.tokens
    times = _times(clause, first, last)
    if times is not None and (fixed := _FIXED.get(tokens[times].under("times") or "")):
        return _negated(fixed) if forbidden else fixed
    counted = clause.skip(first - 1, "modifier", "whole", step=-1) + 1
    unit = counted if times is None else times + clause.at(times, "times.own")
    if times is None and clause.has("tally"):  # "the number of … must be below 5"
        unit = max(clause.find("number"), default=-1) + 1
    quantity = quantity_before(tokens, unit) or (quantity_before(tokens, first) if times is None else None)
    is_capped = clause.verb_has("verb.cap") or (clause.verb_has("verb.shape") and clause.has("preposition.to"))
    if quantity and quantity.bare and is_capped and not forbidden:
        return Bounds(most=quantity.most)
    if quantity is None:
        is_counted = times is not None or clause.has("tally") or clause.verb_has("verb.cap")
        return None if is_counted else NONE if forbidden else SOME
    if quantity.about and not forbidden:
        return Bounds(quantity.least // 2 or None, None if quantity.most is None else 2 * quantity.most)
    bounds = Bounds(quantity.least or None, quantity.most)
    if bounds == SOME:
        return None  # "at least 0"
    return _negated(bounds) if forbidden else bounds


def _times(clause: Clause, first: int, last: int) -> int | None:
    """The index of the "times" or "once" that counts these tokens, after them or else before."""
    tokens = clause.tokens
    after = first_with(tokens, last + 1, ("times", "stop"))
    if clause.at(after, "times") and not any_has(tokens[last + 1 : after], *THINGS):
        return after
    before = next((at for at in range(first - 1, clause.main.start, -1) if tokens[at].has("times")), None)
    return None if before is None or any_has(tokens[before:first], "conjunction", "comma") else before


_FIXED = {"some": Bounds(1), "one": Bounds(1, 1), "single": Bounds(None, 1), "again": Bounds(2)}


def _negated(bounds: Bounds) -> Bounds | None:
    if bounds.most is None and bounds.least:
        return Bounds(None, bounds.least - 1)
    if bounds == Bounds(1, 1):
        return NONE  # "not a single comma"
    return Bounds(bounds.most + 1) if not bounds.least and bounds.most is not None else None
