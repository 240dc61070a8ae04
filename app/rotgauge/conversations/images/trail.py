"""Updates a conversation's record of its images for one turn, and decides whether the turn's own image is missing."""

from collections.abc import Sequence

from msgspec.structs import replace

from rotgauge.catalogue.markers import Meaning, find
from rotgauge.conversations.images.cues import Cue
from rotgauge.conversations.images.expectations import (
    after_images,
    after_text,
    disproved,
    expects_image,
    has_new_number,
    names_another,
    rewords_last,
)
from rotgauge.conversations.images.inputs import ANY_TOOL, USER, Input, Sight, ids_in, input_start, look
from rotgauge.conversations.images.movement import Movement, compare
from rotgauge.model.context import Message, Role
from rotgauge.model.images import ImageTrail, Loss, Sign
from rotgauge.model.size import Entry
from rotgauge.model.turn import Change, Step

_NONE = ImageTrail()
_MOST_RECALLED = 24
_STALLS, _STALLS_OF_ONE = 2, 3
"""Steps in a row with no new image that show a frozen list. With one image, the screen may just be slow to change."""


def follow(trail: ImageTrail | None, entries: Sequence[Entry], change: Change, images_total: int | None) -> ImageTrail:
    """This turn's trail, from the previous turn's. `images_total` is how many images the agent says that it holds."""
    previous, trail = trail, trail or _NONE
    if not trail.habits.turns and not trail.ids:
        start = input_start(entries, len(entries))
        if ids_in(entries):
            trail = replace(_recall(entries, start), total=trail.total)
        elif images_total is None and not any(entry.message.fact(_has_unseen_marker) for entry in entries[start:]):
            return _NONE if trail.total is None else ImageTrail(total=trail.total)
    sight = look(entries)
    # An agent that sends no history, and the same words each time, looks as if it went back to its start.
    goes_on = sight.ids[: len(trail.ids)] == trail.ids and (sight.ids != trail.ids or _rise(trail, images_total))
    is_regenerated = not change.logged_step and _is_done_again(trail, sight, images_total)
    if (change.step is Step.BRANCHED and not goes_on) or is_regenerated:
        # What a rewind leaves out is not lost, and what it sends again is not stale.
        trail = replace(trail, came=0, dropped=(), misplaced=None, loss=_marked_loss(sight))
        return replace(trail, ids=sight.ids, carried=sight.carried, absent=(), total=images_total)
    is_late = previous is not None and _came_late(previous, sight, entries)
    return _advance(trail, sight, change, images_total, is_late)


def _came_late(previous: ImageTrail, sight: Sight, entries: Sequence[Entry]) -> bool:
    """The image that came on this turn belongs to the input of the turn before, as with `images[:-1]`."""
    if previous.carried or previous.absent or not sight.given or sight.alone or sight.ids[-1] in previous.ids:
        return False
    if sight.carried and (previous.ids or len(sight.ids) > 1):
        return False
    end = input_start(entries, len(entries))
    while end and entries[end - 1].message.role is Role.ASSISTANT:
        end -= 1
    earlier = look(entries[:end])
    if not earlier.inputs or not sight.inputs:
        return False
    then, now = earlier.inputs[0], sight.inputs[0]
    if not sight.carried:
        return earlier.carried > 0 and (then.source > ANY_TOOL) == (now.source > ANY_TOOL)
    # All images go with the newest input. The first comes only now, on the second input that speaks of one.
    is_second = now.source != USER or then.number != now.number
    return (then.source, then.words) == (now.source, now.words) and Cue.MENTIONS in now.cues and is_second


def _is_done_again(trail: ImageTrail, sight: Sight, total: int | None) -> bool:
    """An agent that sends no history shows a regenerated turn only by its images and its words."""
    held = len(sight.ids)
    if not sight.alone or not held or sight.ids != trail.ids[:held] or trail.loss or _rise(trail, total):
        return False
    if held == len(trail.ids):
        return any(rewords_last(trail.habits, one) for one in sight.inputs)
    # The list as it was on an earlier turn. A limit that has only now set in shows on the next one.
    return not any(has_new_number(trail.habits, one) for one in sight.inputs)


def _has_unseen_marker(message: Message) -> bool:
    return any(find(block.text, Meaning.MEDIA_UNSEEN) for block in message.blocks)


def _rise(trail: ImageTrail, total: int | None) -> int | None:
    return None if total is None or trail.total is None else max(0, total - trail.total)


def _recall(entries: Sequence[Entry], end: int) -> ImageTrail:
    """The trail of the turns in a history, for one that is first seen here or has only now got an image."""
    ends: list[int] = []
    while len(ends) < _MOST_RECALLED:
        while end and entries[end - 1].message.role is Role.ASSISTANT:
            end -= 1
        if not end:
            break
        ends.append(end)
        end = input_start(entries, end)
    trail = ImageTrail(ids=ids_in(entries[:end]))
    for end in reversed(ends):
        sight = look(entries[:end])
        if not sight.ids:
            # Before the first image, a user's words prove nothing: the agent may have taken their images away.
            sight = replace(sight, inputs=[one for one in sight.inputs if one.source > ANY_TOOL])
        trail = _advance(trail, sight, Change(Step.GREW), None)
    return trail


def _advance(trail: ImageTrail, sight: Sight, change: Change, total: int | None, is_late: bool = False) -> ImageTrail:
    rise = _rise(trail, total)
    suspect = next(((one, sign) for one in sight.inputs if (sign := expects_image(trail.habits, one))), None)
    may_slide = trail.slides or bool(rise) or (trail.listed and suspect is not None)
    movement = compare(trail, sight.ids, sight.carried, may_slide)
    loss = _marked_loss(sight) or _counted_loss(trail, sight, movement, rise)
    item = sight.inputs[-1].item if sight.inputs else None
    stalls = trail.stalls + 1 if rise is None and not movement.came and _stalls(trail, sight, change) else 0
    # A list that stood still for just one turn, and then slides, has skipped its newest image.
    lags = trail.listed and trail.loss is not None and trail.doubted is not None and movement.came and movement.left
    if loss is None and (is_late or (lags and not trail.slides and trail.ids[1:] == sight.ids[:-1])):
        loss = Loss(Sign.LATE, item)
    if loss is None and suspect and rise is None and not movement.came:
        loss = _likely_loss(trail, sight, *suspect)
    if loss is None and stalls >= (_STALLS if len(sight.ids) > 1 else _STALLS_OF_ONE):
        loss = Loss(Sign.STEPS, item)

    if movement.came:
        learnt = _after_arrival(trail, sight, movement, change.step)
    elif loss is not None:
        learnt = replace(trail, habits=replace(trail.habits, idle=0), doubted=suspect[0].wording if suspect else None)
    else:
        learnt = trail if suspect else replace(trail, habits=after_text(trail.habits, sight.inputs))
    keeps_oldest = (
        loss is not None and loss.sign not in (Sign.MARKER, Sign.LATE) and bool(sight.ids) and not learnt.slides
    )
    return replace(
        learnt,
        ids=sight.ids,
        carried=sight.carried,
        absent=() if sight.ids else trail.ids or trail.absent,
        total=trail.total + movement.came if total is None and trail.total is not None else total,
        shown_limit=len(sight.ids) if keeps_oldest else learnt.shown_limit,
        dropped=movement.left if trail.ids and not (keeps_oldest and sight.ids[0] == trail.ids[0]) else (),
        misplaced=movement.misplaced,
        loss=loss,
        came=movement.came,
        stalls=stalls,
        gone=trail.gone or bool(movement.left),
        newest_first=trail.newest_first if movement.newest_first is None else movement.newest_first,
    )


def _stalls(trail: ImageTrail, sight: Sight, change: Change) -> bool:
    """The agent took another step by itself, and attached the same images again, having never dropped one."""
    if trail.gone or sight.ids != trail.ids or not 0 < sight.carried == len(sight.ids):
        return False
    stepped = change.logged_step or sight.acted
    if len(sight.ids) > 1:
        return stepped and trail.habits.turns > 1 and len(set(sight.ids)) > 1
    return any(one.shows_screen and (stepped or one.source != USER) for one in sight.inputs)


def _after_arrival(trail: ImageTrail, sight: Sight, movement: Movement, step: Step) -> ImageTrail:
    habits, limit, held = trail.habits, trail.shown_limit, len(sight.ids)
    if trail.doubted is not None and not movement.left:
        # There was room after all, so that turn had no image to lose.
        habits = disproved(habits, trail.doubted)
    # A compaction takes images with it, but shows no limit.
    slides = bool(movement.left) and (step is Step.GREW or held >= len(trail.ids))
    if slides:
        limit = max(held, len(trail.ids))
    return replace(
        trail,
        habits=after_images(habits, sight.inputs, movement.came) if sight.given else habits,
        doubted=None,
        listed=sight.carried > movement.came or (trail.listed and sight.carried == held),
        slides=slides,
        shown_limit=None if limit is None or held > limit else limit,
    )


def _may_recur(trail: ImageTrail, sight: Sight) -> bool:
    """The input has images, and they would be the same if the agent sent the newest of a screen that did not change."""
    return sight.carried > 0 and (not trail.listed or len(set(sight.ids[-sight.carried :])) == 1)


def _marked_loss(sight: Sight) -> Loss | None:
    return next((Loss(Sign.MARKER, one.item) for one in sight.inputs if one.marker is Meaning.MEDIA_UNSEEN), None)


def _counted_loss(trail: ImageTrail, sight: Sight, movement: Movement, rise: int | None) -> Loss | None:
    if not rise or rise <= movement.came:
        return None
    if movement.came:
        # Some of the new images are missing. That shows a preference for old ones only if all of those stayed.
        if movement.left or len(sight.ids) == movement.came:
            return None
    elif _may_recur(trail, sight) and (
        trail.slides or trail.listed or any(one.has_image and one.source > ANY_TOOL for one in sight.inputs)
    ):
        return None
    return Loss(Sign.HEADER, sight.inputs[-1].item if sight.inputs else None)


def _likely_loss(trail: ImageTrail, sight: Sight, one: Input, sign: Sign) -> Loss | None:
    if one.marker is Meaning.MEDIA_REMOVED:
        return Loss(Sign.MARKER, one.item)
    # An agent that has made room for a new image keeps the newest, and one that sends none has no old ones to prefer.
    if one.marker is Meaning.MEDIA_SEEN or trail.slides or not sight.ids:
        return None
    if _may_recur(trail, sight) and (trail.listed or not names_another(trail.habits, one)):
        return None
    return Loss(sign, one.item)
