"""Tells whether a sentence gives an order, whatever it is about, and whether the prompt stresses it."""

from rotgauge.rules.grammar import Sentence
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.stances.orders import orders
from rotgauge.text.caching import short_cache


@short_cache(1024)
def is_order(text: str) -> bool:
    """It tells the model to do something, and is not a statement or a label's value."""
    first = next(orders(Sentence(text, 0)), None)
    if (
        first is None
        or first.head.stated
        or first.under
        or (first.case and "pause" in first.roles and not first.head.marked)
    ):
        return False
    return not first.head.subject or any(word.role == "reply" for word in first.head.subject)


@short_cache(4096)
def is_emphatic(text: str) -> bool:
    """It is stressed, as by capitals, bold or "IMPORTANT"."""
    return bool(pattern("emphasis_capitals", r"\b{}\b").search(text) or pattern("emphasis").search(text.lower()))
