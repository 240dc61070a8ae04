"""The work on new text, which any thread may do ahead of linking."""

from rotgauge.conversations import rewrites
from rotgauge.conversations.identity import identify
from rotgauge.conversations.ledger.decisions import settled_in
from rotgauge.conversations.prompt_identity import persona_of
from rotgauge.model.context import Context, Message


def prepare(context: Context) -> tuple[Message, ...]:
    """Returns the messages that had not been prepared."""
    new: list[Message] = []
    for stretch in context.stretches:
        if stretch.facts:  # something was derived from it, which comes after this
            continue
        new += [message for message in stretch.messages if _prepared not in message.facts]
    for message in new:
        message.fact(_prepared)
    persona_of(context)
    return tuple(new)


def _prepared(message: Message) -> None:
    message.fact(identify)
    message.fact(settled_in)
    rewrites.prepare(message)
