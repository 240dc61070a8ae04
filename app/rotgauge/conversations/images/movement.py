"""Compares the images of two requests. The same picture can come twice, so they are sequences, not sets."""

from collections import Counter

from msgspec import Struct

from rotgauge.model.images import ImageTrail

Ids = tuple[int, ...]


class Movement(Struct, frozen=True):
    came: int = 0
    left: Ids = ()
    misplaced: int | None = None


def compare(trail: ImageTrail, ids: Ids, carried: int, may_slide: bool) -> Movement:
    """`may_slide`: this turn may have pushed an image out of a list, only to bring the same picture again."""
    before = trail.ids or trail.absent
    history = ids[: len(ids) - carried]
    if carried and history and _stays_in_place(trail, history):
        rest = _difference(before, history)
        return Movement(carried + rest.came, rest.left, rest.misplaced)
    movement = _difference(before, ids)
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


def _difference(before: Ids, now: Ids) -> Movement:
    if now[: len(before)] == before:
        return Movement(len(now) - len(before))
    new, gone = Counter(now) - Counter(before), Counter(before) - Counter(now)
    left = tuple(gone.elements())
    # A list may put its newest image last or first.
    kept = _without(now[::-1], new)[::-1]
    if _is_subsequence(kept, before) or _is_subsequence(_without(now, new), before):
        return Movement(new.total(), left)
    moved = next(one for one, other in zip(kept, _without(before, gone), strict=True) if one != other)
    return Movement(new.total(), left, now.index(moved))


def _without(ids: Ids, unwanted: Counter[int]) -> Ids:
    remaining = unwanted.copy()
    kept = []
    for one in ids:
        remaining[one] -= 1
        if remaining[one] < 0:
            kept.append(one)
    return tuple(kept)


def _is_subsequence(part: Ids, whole: Ids) -> bool:
    rest = iter(whole)
    return all(one in rest for one in part)
