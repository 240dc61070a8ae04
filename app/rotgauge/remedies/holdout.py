"""Assigns conversations to the holdout, a control group that gets no remedies."""

from itertools import takewhile

from rotgauge.model.context import Context, Role
from rotgauge.model.hashing import combine
from rotgauge.model.record import Group
from rotgauge.settings import Settings

LOTS = 1_000_000


def draw(agent: str, label: int, context: Context) -> int:
    """From the id that the client gave, or else from the user's first words, so every replica draws the same lot.

    Instructions are left out, since they often hold the time. The conversation keeps its lot through a compaction.
    """
    if label:
        return combine(agent, label) % LOTS
    opening = takewhile(lambda message: message.role is not Role.ASSISTANT, (*context.held, *context.messages))
    return combine(agent, *(message.text for message in opening if message.role is Role.USER)) % LOTS


def group_of(lot: int | None, settings: Settings) -> Group | None:
    """None where nothing is being compared. A larger share takes in the conversations of a smaller one."""
    if lot is None or not (settings.holdout and settings.live):
        return None
    return Group.HOLDOUT if lot < round(settings.holdout * LOTS) else Group.TREATED
