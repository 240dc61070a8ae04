"""Says how many images came, left or moved since the last turn, allowing for a screen that did not change."""

from msgspec import Struct

from rotgauge.conversations.difference import difference
from rotgauge.model.images import ImageTrail

Ids = tuple[int, ...]


class Movement(Struct, frozen=True):
    """How the list of images changed since the previous turn."""

    came: int = 0
    left: Ids = ()
    misplaced: int | None = None
    newest_first: bool | None = None
    """Where the new images stand among the old ones, if this turn shows it."""


def compare(trail: ImageTrail, ids: Ids, carried: int, may_slide: bool) -> Movement:
    """`may_slide`: this turn may have pushed an image out of a list, only to bring the same picture again."""
    before = trail.ids or trail.absent
    history = ids[: len(ids) - carried]
    if carried and history and _stays_in_place(trail, history):
        rest = _difference(trail, before, history)
        return Movement(carried + rest.came, rest.left, rest.misplaced, None if rest.came else False)
    movement = _difference(trail, before, ids)
    if movement.misplaced is not None and may_slide and len(ids) == len(before):
        for step in range(1, min(trail.habits.batch, len(ids) - 1) + 1):
            if ids[:-step] == before[step:]:
                return Movement(step, before[:step])
            if trail.slides and ids[step:] == before[:-step]:
                return Movement(step, before[-step:])
    return movement


def _stays_in_place(trail: ImageTrail, history: Ids) -> bool:
    """Images remain in the messages that brought them, so one in the newest message has just come."""
    return history[-1:] == trail.ids[-1:] or history != trail.ids[: len(trail.ids) - trail.carried]


def _difference(trail: ImageTrail, before: Ids, now: Ids) -> Movement:
    change = difference(before, now)
    came, left = len(change.came), tuple([before[at] for at in change.left])
    if change.misplaced is not None or not came or came == len(now) or change.doubled:
        return Movement(came, left, change.misplaced)
    if change.came[0] == len(now) - came:
        return Movement(came, left, newest_first=False)
    if trail.newest_first is False:
        # New images have always come last, and now old ones stand behind them.
        behind = next(at for at in range(change.came[0], len(now)) if at not in change.came)
        return Movement(came, left, behind)
    return Movement(came, left, newest_first=change.came[-1] == came - 1 or None)
