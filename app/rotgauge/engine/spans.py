"""Reads a turn's trace id, and gathers what its OpenTelemetry span needs. It does not import the SDK."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.span import FINISH_REASONS, SpanDetails
from rotgauge.model.turn import Turn

LONGEST_PART = 4000
MOST_CHARACTERS = 16_000
"""Of one attribute. It bounds the exporter's queue while a collector is down."""
_PART_CHARACTERS = 100
"""What a part takes beside its text."""
_MASKED_BEYOND = 4000
"""Masking comes before the cut and looks past it, since half a key matches no pattern."""
_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?")
_TEXT_TYPES = {Kind.TEXT: "text", Kind.REASONING: "reasoning", Kind.COMPACTION: "compaction"}

Mask = Callable[[str], str]


def trace_id_of(call: Call) -> str | None:
    """The trace that the caller names in its W3C `traceparent` header."""
    found = _TRACEPARENT.fullmatch(call.headers.get("traceparent", "").strip())
    return found[1] if found else None


def details_of(call: Call, turn: Turn, answer: RawResponse | None, mask: Mask, with_text: bool) -> SpanDetails:
    context, reply = turn.context, turn.reply
    return SpanDetails(
        context={name: call.headers[name] for name in ("traceparent", "tracestate") if name in call.headers},
        host=call.upstream_host,
        port=call.upstream_port,
        stream=context.stream,
        max_output=context.max_output,
        json_mode=context.json_mode,
        was_compacted=turn.was_compacted,
        response_id=mask(reply.id[:200]) if reply and reply.id else None,
        stop=reply.stop if reply else None,
        seconds=answer.seconds if answer else None,
        first_byte_seconds=answer.first_byte_seconds if answer else None,
        messages=_messages(turn, mask) if with_text else {},
    )


def _messages(turn: Turn, mask: Mask) -> dict[str, str]:
    """Only what is new in this turn, so that a history is neither masked nor sent again on each of them."""
    new = [entry.message for entry in turn.entries[turn.change.first_new :]]
    attributes: dict[str, object] = {}
    if new and new[0] is turn.context.preamble:
        attributes["gen_ai.system_instructions"] = [p for m in _latest([new.pop(0)], mask) for p in m["parts"]]
    attributes["gen_ai.input.messages"] = _latest(new, mask)
    if turn.reply and turn.reply.messages:
        # The items of a Responses reply are one choice.
        parts = [part for message in _latest(turn.reply.messages, mask) for part in message["parts"]]
        reason = FINISH_REASONS.get(turn.reply.stop, turn.reply.stop)
        attributes["gen_ai.output.messages"] = [{"role": Role.ASSISTANT, "parts": parts, "finish_reason": reason}]
    return {name: msgspec.json.encode(value).decode() for name, value in attributes.items()}


def _latest(messages: Sequence[Message], mask: Mask) -> list[dict[str, Any]]:
    """As many of the last messages as fit, in the GenAI conventions' form. Media are named, and not sent."""
    written: list[dict[str, Any]] = []
    room = MOST_CHARACTERS
    for message in reversed(messages):
        if room <= 0:
            break
        parts: list[dict[str, str | None]] = []
        for block in message.blocks:
            if room <= 0:
                break
            longest = min(room, LONGEST_PART)
            text = mask(block.text[: longest + _MASKED_BEYOND])
            text = text[:longest] + "…" * (max(len(text), len(block.text) - _MASKED_BEYOND) > longest)
            room -= len(text) + _PART_CHARACTERS
            call_id, name = (value and mask(value[:_PART_CHARACTERS]) for value in (block.call_id, block.name))
            if block.kind is Kind.TOOL_CALL:
                parts.append({"type": "tool_call", "id": call_id, "name": name, "arguments": text})
            elif block.kind is Kind.TOOL_RESULT:
                parts.append({"type": "tool_call_response", "id": call_id, "response": text})
            elif block.kind in _TEXT_TYPES:
                parts.append({"type": _TEXT_TYPES[block.kind], "content": text})
            else:
                parts.append({"type": block.kind.value})
        room -= _PART_CHARACTERS
        written.append({"role": message.role, "parts": parts})
    return written[::-1]
