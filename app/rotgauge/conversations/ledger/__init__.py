"""The ledger: a conversation's task, rules, decisions and user's statements, and which of them left its context.

A request for a summary is a turn, but its reply is not tested and its orders are the client's. It is known by a
client's wording, or by an opening like "Write a summary of the conversation so far".

The task is the first user message, up to 2,000 characters. The rules are the user's standing ones, and the system
prompt's tested ones. Ids come from a short user message with at most three, such as `INV-20417`.
"""

from rotgauge.conversations.ledger.decisions import own_words
from rotgauge.conversations.ledger.keeper import Keeper, is_cut, sentences
from rotgauge.conversations.ledger.revival import revived

__all__ = ["Keeper", "is_cut", "own_words", "revived", "sentences"]
