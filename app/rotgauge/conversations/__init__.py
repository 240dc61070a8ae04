"""Links each turn to its conversation, and says what changed since the turn before."""

from rotgauge.conversations.history import prepare
from rotgauge.conversations.linker import Link, Linker
from rotgauge.conversations.sender import Sender, sender_of

__all__ = ["Link", "Linker", "Sender", "prepare", "sender_of"]
