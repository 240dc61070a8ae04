"""Finds the message that still holds a note, in any wording that keeps its values.

A rule counts as kept if one sentence has its numbers and 60% of its meaningful words.
"""

from collections.abc import Sequence

from rotgauge.conversations.ledger.words import prose_terms, tool_terms, tool_text
from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.ledger import Note, Topic

_ENOUGH = 0.6
"""The share of a rule's words, or of a long value's, that must be there. A summary shortens them."""
_SHORT_VALUE = 3


def readable(messages: Sequence[Message]) -> Sequence[Message] | None:
    """The messages that the model reads after a provider's summary. None if that summary is encrypted."""
    for index in reversed(range(len(messages))):
        for block in messages[index].blocks:
            if block.kind is Kind.COMPACTION:
                instructions = [m for m in messages[:index] if m.role in (Role.SYSTEM, Role.DEVELOPER)]
                return [*instructions, *messages[index:]] if block.text else None
    return messages


def holder(note: Note, messages: Sequence[Message]) -> Message | None:
    """The latest message that says it, or failing that a call or a result that shows it."""
    for message in reversed(messages):
        if any(_says(note, sentence) for sentence in message.fact(prose_terms)):
            return message
    return next((message for message in reversed(messages) if _shows(note, message)), None)


def _says(note: Note, words: frozenset[int]) -> bool:
    if note.topic is Topic.RULE:
        return words.issuperset(note.values) and _share(note.about, words) >= _ENOUGH
    has_values = _share(note.values, words) >= (1 if len(note.values) <= _SHORT_VALUE else _ENOUGH)
    return has_values and (note.distinct or not note.about or not words.isdisjoint(note.about))


def _shows(note: Note, message: Message) -> bool:
    """Tool output is full of words, so a value there counts only beside its subject, and a rule only in full."""
    if note.topic is Topic.RULE:
        return bool(note.text and note.text in tool_text(message))
    words = message.fact(tool_terms)
    return words.issuperset(note.values) and (note.topic is Topic.ID or words.issuperset(note.about))


def _share(wanted: tuple[int, ...], words: frozenset[int]) -> float:
    return len(words.intersection(wanted)) / len(wanted) if wanted else 1.0
