"""Tells whether an order has a condition, and whether it is for every reply."""

from collections.abc import Sequence

from rotgauge.rules.grammar.clause import Scope
from rotgauge.rules.grammar.heads import Head
from rotgauge.rules.grammar.scope import is_narrowed, picks_whom
from rotgauge.rules.grammar.tokens import Token, any_has, first_with, is_at, tokenise

_RESTRICTING = ("only", "negation", "capped", "bound.most", "times.single")


def is_hedged(tokens: Sequence[Token], main: range, head: Head, scope: Scope | None) -> bool:
    """The order has a condition, is only allowed or preferred, or may be for some cases or people alone."""
    own, before_verb = tokens[: main.stop], tokens[main.start : head.end]
    colon = first_with(tokens, head.end, ("colon",))
    subject = tokens[head.subject.start : head.subject.stop]
    is_for_some = any_has(subject[:1], "preposition.for") or scope is not Scope.WORK
    return (
        _has_condition(tokens, head.end, colon)
        or any_has(own[:colon], "soft.prefer")
        or (any_has(before_verb, "soft.may") and not any_has(own, *_RESTRICTING))
        or (tokens[-1].text == "?" and tokens[main.start].has("you"))
        or (tokens[0].has("you") and is_at(tokens, 1, "sequel"))  # "you then answer…" goes on from a case
        or (tokens[main.start].has("wish.for") and is_at(tokens, main.start + 1, "preposition.to"))  # "I need to…"
        or (any_has(before_verb, "negation") and any_has(own, "only", "merely"))  # "not only…" forbids nothing
        or _may_be_anothers(subject)
        or (head.verb is not None and tokens[head.verb].has("verb.reply") and picks_whom(tokens, main, head.verb))
        or (is_for_some and is_narrowed(tokens, range(min(main.stop, colon)), head.end))
    )


def _has_condition(tokens: Sequence[Token], start: int, stop: int) -> bool:
    """None is set by "even if…", "with nothing after it", "where <x> is…" or "starting with Before I go"."""
    excluded = first_with(tokens, start, ("without", "negation.bare"))
    return any(
        tokens[at].has("condition")
        and not (at > excluded and tokens[at].has("adjoining"))
        and not (tokens[at].has("gloss") and is_at(tokens, at + 1, "placeholder", "quote"))
        and not (tokens[at - 1].has("preposition.with") and tokens[at - 2].has("verb.start", "verb.end"))
        for at in range(start, min(stop, first_with(tokens, start, ("concession",))))
    )


def _may_be_anothers(subject: Sequence[Token]) -> bool:
    """As "the candidate response" is, in a prompt that grades one."""
    is_picked = len(subject) == 3 and subject[0].has("determiner.the") and subject[2].has("noun.reply")
    return is_picked and not subject[1].is_known and not subject[1].text.endswith("'s")


def is_standing(tokens: Sequence[Token]) -> bool:
    """It is worded for every reply: "always", "from now on", "your answers"."""
    if any_has(tokens, "once"):
        return False
    for at, token in enumerate(tokens):
        if token.has("standing", "noun.reply.plural"):
            return not token.has("noun") or not any_has(tokens[max(at - 2, 0) : at], "number", "determiner.the")
        if token.has("determiner.every") and any_has(tokens[at + 1 : at + 4], "noun.reply.one"):
            return True
    return False


def states_a_case(fronted: Sequence[Token]) -> bool:
    """The words before an order set a condition with no "if": "they write in German - answer in German"."""
    if len(fronted) < 3:
        return False
    if fronted[0].text == "should" or (any_has(fronted[:3], "noun.artifact") and any_has(fronted[1:4], "pause")):
        return True
    if fronted[-1].has("consequence"):
        return any_has(fronted, "noun.artifact", "noun.part", "soft")
    return fronted[-1].text in "—–--" and any_has(fronted, "language", "asker")


def has_condition_after_aside(piece: Sequence[Token]) -> bool:
    """A condition follows a bracket, and so limits the order before it: "use JSON (no comments) when asked"."""
    return any(token.text == ")" and any_has(piece[at:], "condition") for at, token in enumerate(piece))


def opens_with_exception(text: str) -> bool:
    """The sentence begins as "Unless…" or "But if…" does."""
    first = tokenise(text[:40])[1][:4]
    return any_has(first, "condition.exception") or (
        any_has(first[:1], "conjunction.but") and any_has(first, "condition")
    )
