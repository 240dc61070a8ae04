"""Tells whether the JSON that a prompt asks for is one object, which is all that JSON mode gives."""

import re
from functools import lru_cache

from rotgauge.model.context import Message, Role
from rotgauge.model.rules import Rule
from rotgauge.model.turn import Turn

_AFTER = 400
_SEVERAL = re.compile(
    r"\b(?:jsonl|ndjson|json[ -]lines|(?:per|each|every|own|separate) line|json[ -]objects|na linię|на строку)\b", re.I
)
_NAMED = re.compile(
    r"\bjson[ -](?:(?P<object>object|dict|map|объект)|array|list|number|boolean|массив|спис)"
    r"|\b(?:(?P<object2>obiek|объект)|tablic|list[aęy]|массив|спис)\w* (?:w formacie |в формате )?json",
    re.IGNORECASE,
)
_HINTED = re.compile(
    r"(?P<object>\{|\b(?:an? object|keys?|fields?|obiekt|klucz\w*|pol[ae]|polami|объект|ключ\w*|пол[яе]|полями)\b)"
    r"|\[\s*[\[{\"'\d.…]|\b(?:arrays?|an? list|list of|tablic\w+|list[aęy]|массив\w*|спис[ок]\w+)\b",
    re.IGNORECASE,
)
_ARRAY_REPLY = re.compile(r"\s*(?:```\w*\s*)?\[\s*[\[\]{\"\d-]")


def wants_one_object(rule: Rule, turn: Turn) -> bool:
    """What the prompt says comes first; where it names no shape, the last answer shows it."""
    holder = next((entry.message for entry in reversed(turn.entries) if entry.start <= rule.position), None)
    said = _shape(rule.text, _sequel(holder, rule.text) if holder else "")
    if said is not None:
        return said
    answers = (entry.message.text for entry in reversed(turn.entries) if entry.message.role is Role.ASSISTANT)
    return not _ARRAY_REPLY.match(next(filter(None, answers), ""))


@lru_cache(256)
def _shape(sentence: str, sequel: str) -> bool | None:
    if _SEVERAL.search(sentence):
        return False
    for pattern, text in ((_NAMED, sentence), (_HINTED, sentence), (_HINTED, sequel)):
        if found := pattern.search(text):
            return found.lastgroup is not None
    return None


def _sequel(message: Message, sentence: str) -> str:
    """What follows the sentence, where an example tends to stand."""
    for block in message.blocks:
        if (at := block.text.find(sentence)) >= 0:
            return block.text[at + len(sentence) : at + len(sentence) + _AFTER]
    return ""
