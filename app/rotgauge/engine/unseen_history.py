"""The stage that marks a turn as partial when its reply shows that the provider holds another history than was seen."""

from rotgauge.engine.state import ReplyState

_AGREES = 0.8
"""The least share of the estimate that the provider's count has, if it read the same history."""


def mark_partial(state: ReplyState) -> None:
    """A background reply is fetched later, and a client can delete a stored conversation's items. Neither is a turn."""
    turn = state.turn
    reported, context = turn.tokens.reported, turn.context
    lost_items = context.stored_conversation and context.held and reported and reported < _AGREES * state.counted
    if lost_items or (turn.reply and turn.reply.pending):
        state.update_turn(partial=True)
