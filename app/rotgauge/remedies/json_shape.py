"""Tells whether the JSON that a prompt asks for is one object, which is all that JSON mode gives."""

import re
from functools import lru_cache

from rotgauge.catalogue.phrases import any_of
from rotgauge.model.context import Message, Role
from rotgauge.model.rules import Rule
from rotgauge.model.turn import Turn

_AFTER = 400
_SEVERAL = re.compile(rf"\b{any_of('several_values')}\b", re.IGNORECASE)
_NAMED = re.compile(
    rf"\bjson[ -](?:(?P<object>{any_of('object_after_json')})|{any_of('other_after_json')})"
    rf"|\b(?:(?P<object2>{any_of('object_before_json')})|{any_of('other_before_json')})\w* "
    rf"(?:{any_of('in_the_format')} )?json",
    re.IGNORECASE,
)
_HINTED = re.compile(
    rf"(?P<object>\{{|\b{any_of('object_hint')}\b)" r"|\[\s*[\[{\"'\d.…]" rf"|\b{any_of('array_hint')}\b", re.IGNORECASE
)
_ARRAY_REPLY = re.compile(r"\s*(?:```\w*\s*)?\[\s*[\[\]{\"\d-]")


def wants_one_object(rule: Rule, turn: Turn) -> bool:
    """What the prompt says comes first; where it names no shape, the last answer shows it."""
    holder = next((entry.message for entry in reversed(turn.entries) if entry.start <= rule.position), None)
    said = _shape(rule.text, _text_after(holder, rule.text) if holder else "")
    if said is not None:
        return said
    answers = (entry.message.text for entry in reversed(turn.entries) if entry.message.role is Role.ASSISTANT)
    return not _ARRAY_REPLY.match(next(filter(None, answers), ""))


@lru_cache(256)
def _shape(sentence: str, after: str) -> bool | None:
    if _SEVERAL.search(sentence):
        return False
    for pattern, text in ((_NAMED, sentence), (_HINTED, sentence), (_HINTED, after)):
        if found := pattern.search(text):
            return found.lastgroup is not None
    return None


def _text_after(message: Message, sentence: str) -> str:
    """What follows the sentence, where an example tends to stand."""
    for block in message.blocks:
        if (at := block.text.find(sentence)) >= 0:
            return block.text[at + len(sentence) : at + len(sentence) + _AFTER]
    return ""
