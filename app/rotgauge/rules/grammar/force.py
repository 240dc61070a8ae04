"""Tells how strongly a directive binds, and for how long."""

from collections.abc import Sequence

from rotgauge.rules.grammar.clause import Scope
from rotgauge.rules.grammar.heads import Head
from rotgauge.rules.grammar.scope import is_narrowed, picks_whom
from rotgauge.rules.grammar.tokens import Token, any_has, first_with, tokenise

_RESTRICTING = ("only", "negation", "capped", "bound.most", "times.single")


def is_hedged(tokens: Sequence[Token], main: range, head: Head, scope: Scope | None) -> bool:
    own = tokens[: main.stop]
    colon = first_with(tokens, head.end, ("colon",))
    # "Even if…" and "with nothing after it" make a rule stricter.
    conceded = first_with(tokens, head.end, ("concession",))
    excluded = first_with(tokens, head.end, ("without", "negation.bare"))
    for at in range(head.end, min(colon, conceded)):
        tags = tokens[at].tags
        if tokens[at - 1].has("preposition.with") and tokens[at - 2].has("verb.start", "verb.end"):
            continue  # "starting with Before I go" names the words
        if at > excluded and "adjoining" in tags:
            continue
        if "condition" in tags and not ("gloss" in tags and any_has(tokens[at + 1 : at + 2], "placeholder", "quote")):
            return True
    if any_has(own[:colon], "soft.prefer") or (tokens[-1].text == "?" and tokens[main.start].has("you")):
        return True
    if tokens[0].has("you") and any_has(tokens[1:2], "sequel"):
        return True  # "you then answer…" goes on from a case
    if _may_be_anothers(tokens[head.subject.start : head.subject.stop]):
        return True
    if tokens[main.start].has("wish.for") and [word.text for word in own[main.start + 1 :][:1]] == ["to"]:
        return True  # "I need to write it in German" may ask for the piece, or for advice
    if any_has(own[main.start : head.end], "negation") and any_has(own, "only", "merely"):
        return True  # "not only in English" forbids nothing
    if head.verb is not None and tokens[head.verb].has("verb.reply") and picks_whom(tokens, main, head.verb):
        return True
    if any_has(own[main.start : head.end], "soft.may") and not any_has(own, *_RESTRICTING):
        return True
    is_for_some = bool(head.subject) and tokens[head.subject.start].has("preposition.for")
    return (is_for_some or scope is not Scope.WORK) and is_narrowed(tokens, range(min(main.stop, colon)), head.end)


def _may_be_anothers(subject: Sequence[Token]) -> bool:
    """As "the candidate response" is, in a prompt that grades one."""
    is_picked = len(subject) == 3 and subject[0].has("determiner.the") and subject[2].has("noun.reply")
    return is_picked and not subject[1].is_known and not subject[1].text.endswith("'s")


def is_standing(tokens: Sequence[Token]) -> bool:
    if not any_has(tokens, "standing", "noun.reply") or any_has(tokens, "once"):
        return False
    for at, token in enumerate(tokens):
        if token.has("standing", "noun.reply.plural"):
            return not token.has("noun") or not any_has(tokens[max(at - 2, 0) : at], "number", "determiner.the")
        if token.has("determiner.every") and any_has(tokens[at + 1 : at + 4], "noun.reply.one"):
            return True
    return False


def states_a_case(fronted: Sequence[Token]) -> bool:
    """With no "if": "they write in German - answer in German". Or a reason that shows the order to be about a file."""
    if len(fronted) < 3:
        return False
    if fronted[0].text == "should" or (any_has(fronted[:3], "noun.artifact") and any_has(fronted[1:4], "pause")):
        return True
    if fronted[-1].has("consequence"):
        return any_has(fronted, "noun.artifact", "noun.part", "soft")
    return fronted[-1].text in "—–--" and any_has(fronted, "language", "asker")


def has_condition_after_aside(piece: Sequence[Token]) -> bool:
    """It belongs to the order before the brackets: "use JSON (no comments) when asked"."""
    return any(token.text == ")" and any_has(piece[at:], "condition") for at, token in enumerate(piece))


def opens_with_exception(text: str) -> bool:
    first = tokenise(text[:40])[1][:4]
    return any_has(first, "condition.exception") or (
        any_has(first[:1], "conjunction.but") and any_has(first, "condition")
    )
