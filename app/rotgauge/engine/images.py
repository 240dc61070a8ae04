"""The stages that track which images a conversation sends, and the limit on them that an agent seems to apply."""

from cachetools import LRUCache

from rotgauge.conversations.images import follow
from rotgauge.engine.state import AGENTS_REMEMBERED, RequestState
from rotgauge.model.turn import Change, Step


def follow_images(state: RequestState) -> None:
    """Compares this request's images with those of the previous turn."""
    turn = state.turn
    trail = turn.previous.images if turn.previous else None
    # As after a rewind, what has gone since the last turn that is known was not lost on this one.
    change = Change(Step.BRANCHED, turn.change.first_new) if state.link.after_gap else turn.change
    state.update_turn(images=follow(trail, turn.entries, change, state.sender.images_total))


class AgentLimits:
    """Remembers, across conversations, the number of images at which each agent began to drop some."""

    def __init__(self, is_shared: bool) -> None:
        self._is_shared = is_shared
        self._limits: LRUCache[str, int] = LRUCache(AGENTS_REMEMBERED)

    def exchange(self, state: RequestState) -> None:
        """Gives the turn the limit that earlier turns showed, and then remembers the one that it shows itself."""
        turn = state.turn
        if self._is_shared and turn.previous and turn.previous.images.shown_limit and not turn.partial:
            self._limits[turn.agent] = turn.previous.images.shown_limit  # another process may have seen it
        if limit := self._limits.get(turn.agent):
            state.update_turn(agent_image_limit=limit)
        if turn.images.shown_limit and not turn.partial:
            self._limits[turn.agent] = turn.images.shown_limit
