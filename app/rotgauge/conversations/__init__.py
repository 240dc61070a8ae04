"""Links each turn to its conversation, and says what changed since the turn before."""

from rotgauge.conversations.linker import Link, Linker
from rotgauge.conversations.preparing import prepare
from rotgauge.conversations.rewrites import Rewrite, cleared_by_provider, rewrite_of
from rotgauge.conversations.sender import Sender, sender_of
from rotgauge.conversations.shared.index import WriteConflictError
from rotgauge.conversations.shared.linker import SharedLinker
from rotgauge.conversations.summaries import speaks_of_summary

__all__ = [
    "Link",
    "Linker",
    "Rewrite",
    "Sender",
    "SharedLinker",
    "WriteConflictError",
    "cleared_by_provider",
    "prepare",
    "rewrite_of",
    "sender_of",
    "speaks_of_summary",
]
