"""The sentences of a context that instruct the model, whether or not a typed rule can be read from them."""

from collections.abc import Iterator, Sequence

from rotgauge.model.context import Message, Role
from rotgauge.model.ports import InstructionText
from rotgauge.model.rules import Layer
from rotgauge.model.size import Entry
from rotgauge.rules import stances
from rotgauge.rules.grammar import Scope, parse, sentences

LONGEST_USER_TEXT = 8000
_LAYERS = {Role.SYSTEM: Layer.SYSTEM, Role.DEVELOPER: Layer.DEVELOPER, Role.USER: Layer.USER}


def instructions(entries: Sequence[Entry]) -> list[InstructionText]:
    """System and developer messages whole, and what users say about replies. A new question changes nothing."""
    return [
        InstructionText(layer, text, entry.item, entry.start)
        for entry in entries
        if (layer := _LAYERS.get(entry.message.role)) and (text := entry.message.fact(_instructing))
    ]


def directives(passage: InstructionText) -> Iterator[str]:
    return (sentence.text for sentence in sentences(passage.text) if [*parse(sentence), *stances.read(sentence)])


def _instructing(message: Message) -> str:
    if message.role is not Role.USER:
        return message.text.strip()
    return "\n".join(
        sentence.text
        for sentence in sentences(message.text[:LONGEST_USER_TEXT])
        if any(clause.standing or clause.scope is Scope.REPLY for clause in parse(sentence))
        or any(order.standing for _, _, order in stances.read(sentence))
    )
