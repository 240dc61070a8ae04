"""The ledger: a conversation's task, rules, decisions and user's statements, and which of them left its context."""

from rotgauge.conversations.ledger.decisions import own_words
from rotgauge.conversations.ledger.keeper import Keeper, is_cut, sentences
from rotgauge.conversations.ledger.revival import revived

__all__ = ["Keeper", "is_cut", "own_words", "revived", "sentences"]
