"""Tells cheaply whether a sentence can hold a stance or a setting, so that much of a prompt is never parsed."""

from rotgauge.rules.grammar import Sentence
from rotgauge.rules.kinds.stances.vocabulary import cues_of

LONGEST_PLAIN = 140
LONGEST_RULE = 400
_RULE_WORDS = ("always", "never", "dont", "not", "avoid", "must", "mustnt")


def is_worth_reading(sentence: Sentence) -> bool:
    """A long sentence has too many terms to match another, so it matters only if it is worded as a rule."""
    text = sentence.text
    if len(text) <= LONGEST_PLAIN:
        return True
    return len(text) <= LONGEST_RULE and not cues_of(*_RULE_WORDS).isdisjoint(text.lower().replace("*", " ").split())
