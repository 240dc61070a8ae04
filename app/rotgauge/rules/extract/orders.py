"""Tells whether a sentence gives an order, whatever it is about, and whether the prompt stresses it."""

from rotgauge.rules.grammar import Sentence, tokenise
from rotgauge.rules.grammar.heads import head_at
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.stances.orders import orders
from rotgauge.text.caching import short_cache


@short_cache(1024)
def is_order(text: str) -> bool:
    """It tells the model to do something, and is not a statement or a label's value."""
    tokens = tokenise(text)[1]
    if first := next(orders(Sentence(text, 0)), None):
        return not (first.head.stated or first.under or (first.head.subject and not any_has(tokens[:3], "noun.reply")))
    head = head_at(tokens, 0)
    return head is not None and not head.subject


@short_cache(4096)
def is_emphatic(text: str) -> bool:
    """It is stressed, as by capitals, bold or "IMPORTANT"."""
    return bool(pattern("emphasis_capitals", r"\b{}\b").search(text) or pattern("emphasis").search(text.lower()))
