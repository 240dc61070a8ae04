"""Turns text into sentences, tokens and clauses. It knows nothing about any one kind of rule."""

from rotgauge.rules.grammar.clause import Clause, Force, Scope
from rotgauge.rules.grammar.parser import parse
from rotgauge.rules.grammar.quantities import Quantity, quantity_before
from rotgauge.rules.grammar.segments import Sentence, sentences
from rotgauge.rules.grammar.tokens import Token, tags_in, tokenise

__all__ = [
    "Clause",
    "Force",
    "Quantity",
    "Scope",
    "Sentence",
    "Token",
    "parse",
    "quantity_before",
    "sentences",
    "tags_in",
    "tokenise",
]
