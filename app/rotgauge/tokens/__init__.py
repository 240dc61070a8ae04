"""Estimates a request's tokens as its provider counts them, split into instructions, tool output and so on."""

from rotgauge.tokens.correction import corrected, learn
from rotgauge.tokens.counter import Counter, counter_for, part_of
from rotgauge.tokens.measuring import Measure, count_text, measure, tool_sizes
from rotgauge.tokens.vocabulary import warm

__all__ = [
    "Counter",
    "Measure",
    "corrected",
    "count_text",
    "counter_for",
    "learn",
    "measure",
    "part_of",
    "tool_sizes",
    "warm",
]
