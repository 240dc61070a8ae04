"""Empties the messages that a provider's own summary has replaced. Clients resend them, but no model reads them."""

from msgspec import structs

from rotgauge.conversations.identity import identify
from rotgauge.model.context import Api, Context, Kind, Message, Role, last_in
from rotgauge.model.hashing import combine


def from_provider_summary(context: Context) -> Context:
    """The context with no blocks in the messages before the provider's last summary. Instructions stay in force."""
    # Without `context_management`, the items before a Responses summary are those that the client chose to keep.
    is_read_from_there = context.api is Api.MESSAGES or context.provider_edits
    summary = last_in(context.stretches, _is_summary) if is_read_from_there else None
    end = summary[0] - (context.preamble is not None) if summary else 0
    if not end:
        return context
    listed, held = context.history, len(context.held)
    shown = (*[message.fact(_emptied) or message for message in listed[:end]], *listed[end:])
    return structs.replace(context, held=shown[:held], messages=shown[held:])


def _is_summary(message: Message) -> bool:
    return any(block.kind is Kind.COMPACTION for block in message.blocks)


def _emptied(message: Message) -> Message | None:
    """It keeps the message's key, so that the request still links to the turns before it."""
    if message.role in (Role.SYSTEM, Role.DEVELOPER) or not message.blocks:
        return None
    identity = structs.replace(message.fact(identify), images=())
    return Message(message.role, (), combine("summarised", message.digest), 0, facts={identify: identity})
