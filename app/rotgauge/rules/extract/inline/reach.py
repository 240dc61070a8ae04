"""Tells which words of an order a negation reaches."""

from collections.abc import Sequence

from rotgauge.rules.grammar import Token
from rotgauge.rules.grammar.tokens import any_has

REACH = 10
BANS = ("without", "negation", "verb.omit", "passing.avoiding")
USING = ("verb.use", "verb.add", "verb.insert", "verb.contain", "verb.say", "holding", "passing.using")
_ENDS = ("stop", "colon", "pause", "condition", "subordinator", "conjunction.but", "concession", "other_than", "only")
_IDLE = ("determiner", "modifier", "filler", "only", "whole", "all_of", "plenty", "count_filler")


def word_before(tokens: Sequence[Token], at: int, *idle: str) -> int:
    """The nearest earlier token that is not idle."""
    return next((i for i in range(at - 1, max(at - REACH, -1), -1) if not tokens[i].has(*_IDLE, *idle)), -1)


def reach_of_bans(tokens: Sequence[Token]) -> dict[int, int]:
    """For each token that a negation reaches, the negation's index."""
    reached: dict[int, int] = {}
    for first, token in enumerate(tokens):
        is_answer = first > 1 and tokens[first - 2].has("fixed_answer")  # "yes or no"
        if not token.has(*BANS) or first in reached or is_answer:
            continue
        for at in range(first + 1, min(first + REACH + 1, len(tokens))):
            word = tokens[at]
            goes_on = word.has("verb") and tokens[at - 1].has("conjunction.and", "comma") and not word.has("noun")
            if word.has(*_ENDS) or (goes_on and not word.has("marked", "verb.highlight")):
                break
            reached[at] = first
    return reached


def is_object_of_ban(tokens: Sequence[Token], at: int, ban: int) -> bool:
    """Not so in "do not answer without a title" or "don't change the title"."""
    between = tokens[ban + 1 : at]
    if any_has(between, *BANS) and not all(t.has("conjunction") for t in between if t.has(*BANS)):
        return False
    if any_has(between, "number", "ordinal", "preposition.about", "preposition.of", "preposition.for"):
        return False
    if tokens[ban].has("negation.verbal") and not tokens[ban].has("negation.bare", "passing.avoiding"):
        return any_has(between[:2], *USING, "verb.give", "verb.write", "verb.shape", "verb.reply") or not between
    return not any_has(between, "determiner.the", "pointer") or any_has(between, "verb.repeat")
