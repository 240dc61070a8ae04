"""Takes sentences and messages out of a request, and leaves it valid."""

import json
import re
from typing import Any

from rotgauge.model.context import Role
from rotgauge.model.edits import DropMessages, RemoveSentence
from rotgauge.model.turn import Turn
from rotgauge.wire import spans
from rotgauge.wire.draft import Draft, UnsafeEdit
from rotgauge.wire.values import load

_PREAMBLES = ("system", "instructions")
_HOLD_TEXT = ("content", "text", "output", "result", "stdout")
_NOTHING = "…"
"""Stands in for a text that was only that sentence. The APIs refuse an empty one, and templates a missing turn."""
_SPACE = r"(?:\s|\\[nrt])+"


def remove_sentence(draft: Draft, edit: RemoveSentence, turn: Turn) -> None:
    # A tool's JSON holds the sentence escaped.
    spellings = dict.fromkeys((edit.text, *(json.dumps(edit.text, ensure_ascii=flag)[1:-1] for flag in (False, True))))
    words = "|".join(_SPACE.join(map(re.escape, spelling.split())) for spelling in spellings)
    pattern = re.compile(rf"(?<!\w)(?:{words})(?!\w)[.!]?[ \t]*")

    def edited(span: spans.Span) -> spans.Span:
        value = load(span)
        shorter = _without(value, pattern)
        return span if shorter == value else spans.encode(shorter)

    before = [*draft.fields.values(), *draft.items]
    draft.fields |= {name: edited(draft.fields[name]) for name in _PREAMBLES if name in draft.fields}
    for item, message in enumerate(turn.context.messages):
        if message.role is not Role.ASSISTANT:
            draft.items[item] = edited(draft.items[item])
    if before == [*draft.fields.values(), *draft.items]:
        raise UnsafeEdit("the sentence is not in this request as it was read")


def _without(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        rest, found = pattern.subn("", value)
        return _NOTHING if found and not rest.strip() else rest
    if isinstance(value, list):
        return [_without(member, pattern) for member in value]
    if isinstance(value, dict):
        return {key: _without(member, pattern) if key in _HOLD_TEXT else member for key, member in value.items()}
    return value


def drop_messages(draft: Draft, edit: DropMessages, turn: Turn) -> None:
    draft.items = [span for item, span in enumerate(draft.items) if item not in edit.items]
