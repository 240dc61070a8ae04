"""The work on new text, which any thread may do ahead of linking."""

from rotgauge.conversations import rewrites
from rotgauge.conversations.identity import identify
from rotgauge.conversations.ledger.decisions import settled_in
from rotgauge.conversations.persona import persona_of
from rotgauge.model.context import Context, Message


def prepare(context: Context) -> None:
    for message in context.messages:
        message.fact(_prepared)
    persona_of(context)


def _prepared(message: Message) -> None:
    message.fact(identify)
    message.fact(settled_in)
    rewrites.prepare(message)
