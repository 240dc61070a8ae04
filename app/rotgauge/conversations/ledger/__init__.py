"""Keeps a conversation's task, standing rules and decisions, and says which of them its context no longer holds."""

from rotgauge.conversations.ledger.decisions import own_words
from rotgauge.conversations.ledger.keeper import Keeper
from rotgauge.conversations.ledger.quoting import is_cut, sentences
from rotgauge.conversations.ledger.revival import revived

__all__ = ["Keeper", "is_cut", "own_words", "revived", "sentences"]
