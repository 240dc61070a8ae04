"""Applies what a history says about itself: which messages the provider no longer shows, and the output format."""

from msgspec import structs

from rotgauge.model.context import Block, Context, Kind, Message, Role, found_in
from rotgauge.model.hashing import combine

# The names of the `OTHER` blocks by which a message carries these.
CLEARED_BY_USER = "clear_at"
OUTPUT_FORMAT = "output_format"


def in_effect(context: Context) -> Context:
    """The request as the model reads it. A message that it is not shown keeps its place, and has no blocks."""
    found = found_in(context.stretches, _effect)
    if not found:
        return context
    messages, first = list(context.messages), context.preamble is not None
    asked = next((at for at in reversed(range(len(messages))) if messages[at].role is Role.USER), 0)
    json_mode, schema = context.json_mode, context.output_schema
    for place, block in found:
        if block.name == OUTPUT_FORMAT:
            json_mode, schema = bool(block.text), None  # the schema is counted where it stands in the history
        elif place - first < asked:
            messages[place - first] = messages[place - first].fact(_blank)
    return structs.replace(context, messages=tuple(messages), json_mode=json_mode, output_schema=schema)


def _effect(message: Message) -> Block | None:
    last = message.blocks[-1] if message.blocks else None
    return last if last and last.kind is Kind.OTHER and last.name in (CLEARED_BY_USER, OUTPUT_FORMAT) else None


def _blank(message: Message) -> Message:
    return Message(message.role, (), combine("not shown", message.digest), 0)
