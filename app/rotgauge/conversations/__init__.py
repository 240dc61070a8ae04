"""Links each turn to its conversation, and says what changed since the turn before."""

from rotgauge.conversations.linker import Link, Linker
from rotgauge.conversations.preparing import prepare
from rotgauge.conversations.replicated import OvertakenError
from rotgauge.conversations.rewrites import Rewrite, cleared_by_provider, rewrite_of
from rotgauge.conversations.sender import Sender, sender_of
from rotgauge.conversations.shared import SharedLinker
from rotgauge.conversations.summaries import speaks_of_summary

__all__ = [
    "Link",
    "Linker",
    "OvertakenError",
    "Rewrite",
    "Sender",
    "SharedLinker",
    "cleared_by_provider",
    "prepare",
    "rewrite_of",
    "sender_of",
    "speaks_of_summary",
]
