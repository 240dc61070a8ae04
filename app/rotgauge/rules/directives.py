"""Finds the sentences of a context that instruct the model, testable or not, for reminders and the judge."""

import re
from collections.abc import Iterator, Sequence

from rotgauge.catalogue.clients import passages
from rotgauge.model.context import Message, Role
from rotgauge.model.ports import InstructionText
from rotgauge.model.rules import Origin
from rotgauge.model.size import Entry
from rotgauge.rules import stances
from rotgauge.rules.extract.orders import is_emphatic, is_order
from rotgauge.rules.extract.statements import LAYERS
from rotgauge.rules.grammar import Scope, Sentence, parse, sentences, tags_in, tokenise
from rotgauge.rules.grammar.scope import frame_of
from rotgauge.rules.grammar.tokens import any_has

LONGEST_USER_TEXT = 8000
LONGEST_LINE = 400
"""A longer sentence is left out of a reminder whole, since half of one can say the opposite."""
_MOST_IMPERATIVES = 16
_REFERS = re.compile(r"\b(?:this|these|those|it|them|above|below|following|such|otherwise|instead)\b", re.IGNORECASE)


def instructions(entries: Sequence[Entry]) -> list[InstructionText]:
    """System and developer messages whole, and what users say about replies. A new question changes nothing."""
    return [
        InstructionText(layer, text, entry.item, entry.start)
        for entry in entries
        if (layer := LAYERS.get(entry.message.role)) and (text := entry.message.fact(_instructing))
    ]


def directives(passage: InstructionText) -> Iterator[str]:
    """The sentences in which a reader finds an order or a setting."""
    return (sentence.text for sentence in sentences(passage.text) if [*parse(sentence), *stances.read(sentence)])


def imperatives(message: Message) -> tuple[str, ...]:
    """The orders of a prompt that can be repeated out of their place, the most emphatic first."""
    return _orders(passage.text for passage in passages(message) if passage.origin is not Origin.CLIENT)


def project_imperatives(message: Message) -> tuple[str, ...]:
    """The same for only the rule files in a message."""
    return _orders(passage.text for passage in passages(message) if passage.origin is Origin.PROJECT)


def _orders(texts: Iterator[str]) -> tuple[str, ...]:
    orders = dict.fromkeys(own.text for text in texts for own in sentences(text) if _stands_alone(own))

    def rank(order: str) -> tuple[bool, bool]:
        return not is_emphatic(order), tags_in(order).isdisjoint(("standing", "negation", "modal"))

    return tuple(sorted(orders, key=rank)[:_MOST_IMPERATIVES])


def _stands_alone(sentence: Sentence) -> bool:
    """It is an order that points at nothing, and no condition or label comes before it."""
    text = sentence.text
    if len(text) > LONGEST_LINE or text == sentence.section or text.endswith((":", "?", ",")) or not is_order(text):
        return False
    is_framed = any(frame_of(own).conditional or frame_of(own).negated for own in sentence.frames)
    is_limited = any(":" in own for own in sentence.before) or any(map(_opens_with_condition, (*sentence.before, text)))
    return not (is_framed or is_limited or _REFERS.search(text))


def _opens_with_condition(text: str) -> bool:
    return any_has(tokenise(text)[1][:1], "condition", "preposition.for")


def _instructing(message: Message) -> str:
    if message.role is not Role.USER:
        return message.text.strip()
    return "\n".join(
        sentence.text
        for sentence in sentences(message.text[:LONGEST_USER_TEXT])
        if any(clause.standing or clause.scope is Scope.REPLY for clause in parse(sentence))
        or any(order.standing for _, _, order in stances.read(sentence))
    )
