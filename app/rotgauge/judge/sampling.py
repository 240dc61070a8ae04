"""Chooses the replies that the judge reviews.

Each final reply earns its agent the share `judge_replies` of a call. A new summary goes first, then replies after a
compaction, then those past turn 20 or half of the budget; these may borrow up to three calls from later ones.
"""

from enum import IntEnum
from fractions import Fraction

from rotgauge.model.turn import Turn

FAR_TURNS = 20
FAR_SHARE_OF_BUDGET = 0.5


class Priority(IntEnum):
    """How many reviews a turn may borrow from later ones."""

    ORDINARY = 0
    FAR = 1
    COMPACTED = 2
    SUMMARY = 3


def priority_of(turn: Turn) -> Priority:
    if turn.was_compacted:
        return Priority.COMPACTED
    is_large = turn.tokens.size(turn.partial) >= FAR_SHARE_OF_BUDGET * turn.budget.usable
    return Priority.FAR if is_large or turn.number >= FAR_TURNS else Priority.ORDINARY


class Sampler:
    """A token bucket: each candidate earns `share` of a review, and a review costs one.

    A turn of higher priority may run into debt, which keeps the others out until it is paid. No chance is involved, so
    a second `check` of a log asks the same questions.
    """

    def __init__(self, share: float) -> None:
        self._share = Fraction(share).limit_denominator()
        self._balance = Fraction(0)

    def takes(self, priority: Priority) -> bool:
        self._balance += self._share
        is_taken = self._share > 0 and self._balance + priority >= 1
        self._balance -= is_taken
        return is_taken
