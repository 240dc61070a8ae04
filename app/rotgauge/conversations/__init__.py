"""Links each turn to its conversation, and says what changed since the turn before."""

from rotgauge.conversations import rewrites
from rotgauge.conversations.assembly import review
from rotgauge.conversations.documents import documents_in
from rotgauge.conversations.identity import identify
from rotgauge.conversations.ledger.decisions import settled_in
from rotgauge.conversations.linker import Link, Linker
from rotgauge.conversations.prompt_identity import persona_of
from rotgauge.conversations.provider_summary import from_provider_summary
from rotgauge.conversations.rewrites import Rewrite, cleared_by_provider, rewrite_of
from rotgauge.conversations.sender import Sender, sender_of
from rotgauge.conversations.shared.index import WriteConflictError
from rotgauge.conversations.shared.linker import MissingTurnError, SharedLinker
from rotgauge.conversations.summaries import speaks_of_summary
from rotgauge.model.context import Context, Message

__all__ = [
    "Link",
    "Linker",
    "MissingTurnError",
    "Rewrite",
    "Sender",
    "SharedLinker",
    "WriteConflictError",
    "cleared_by_provider",
    "from_provider_summary",
    "prepare",
    "review",
    "rewrite_of",
    "sender_of",
    "speaks_of_summary",
]


def prepare(context: Context, *, skim: bool = False) -> tuple[Message, ...]:
    """Scans the messages that are new, ahead of linking, and returns them. Any thread may call it.

    A message that was only skimmed is still new to a turn that is not.
    """
    scan = _scan if skim else _scan_with_prose
    new: list[Message] = []
    for stretch in context.stretches:
        if stretch.facts is None or scan not in stretch.facts:
            new += [message for message in stretch.messages if scan not in message.facts]
            if stretch.facts is not None:
                stretch.facts[scan] = None
    for message in new:
        message.fact(scan)
    persona_of(context)
    return tuple(new)


def _scan(message: Message) -> None:
    message.fact(identify)
    message.fact(documents_in)
    rewrites.prepare(message)


def _scan_with_prose(message: Message) -> None:
    _scan(message)
    message.fact(settled_in)
