"""Takes a conversation's image trail one turn further."""

from collections.abc import Sequence

from msgspec.structs import replace

from rotgauge.catalogue.markers import Meaning, find
from rotgauge.conversations.images.habits import after_images, after_text, disproved, expects_image, names_another
from rotgauge.conversations.images.inputs import ANY_TOOL, Input, image_ids, input_start, read_inputs
from rotgauge.conversations.images.movement import Ids, Movement, compare
from rotgauge.model.context import Message, Role
from rotgauge.model.images import ImageTrail, Loss, Sign
from rotgauge.model.size import Entry
from rotgauge.model.turn import Change, Step

_NONE = ImageTrail()
_MOST_RECALLED = 24


def follow(trail: ImageTrail | None, entries: Sequence[Entry], change: Change, images_total: int | None) -> ImageTrail:
    """This turn's trail, from the previous turn's. `images_total` is how many images the agent says that it holds."""
    trail = trail or _NONE
    ids = _ids(entries)
    start = input_start(entries, len(entries))
    if not trail.habits.turns:
        if not ids and images_total is None and not any(e.message.fact(_has_unseen_marker) for e in entries[start:]):
            return _NONE if trail.total is None else ImageTrail(total=trail.total)
        if ids:
            trail = replace(_recall(entries, start), total=trail.total)
    carried = len(_ids(entries[start:]))
    if change.step is Step.BRANCHED and not (ids == trail.ids and _rise(trail, images_total)):
        return replace(trail, ids=ids, carried=carried, total=images_total, dropped=(), misplaced=None, loss=None)
    return _advance(trail, ids, carried, read_inputs(entries, start, len(entries)), change.step, images_total)


def _ids(entries: Sequence[Entry]) -> Ids:
    return tuple([one for entry in entries for one in entry.message.fact(image_ids)])


def _has_unseen_marker(message: Message) -> bool:
    return any(find(block.text, Meaning.MEDIA_UNSEEN) for block in message.blocks)


def _rise(trail: ImageTrail, total: int | None) -> int | None:
    return None if total is None or trail.total is None else max(0, total - trail.total)


def _recall(entries: Sequence[Entry], end: int) -> ImageTrail:
    """The trail of the turns in a history, for one that is first seen here or has only now got an image."""
    spans: list[tuple[int, int]] = []
    while len(spans) < _MOST_RECALLED:
        while end and entries[end - 1].message.role is Role.ASSISTANT:
            end -= 1
        if not end:
            break
        spans.append((input_start(entries, end), end))
        end = spans[-1][0]
    trail = ImageTrail(ids=_ids(entries[:end]))
    for start, end in reversed(spans):
        ids = _ids(entries[:end])
        # Before the first image, a user's words prove nothing: the agent may have taken their images away.
        inputs = [one for one in read_inputs(entries, start, end) if ids or one.source > ANY_TOOL]
        trail = _advance(trail, ids, len(_ids(entries[start:end])), inputs, Step.GREW, None)
    return trail


def _advance(
    trail: ImageTrail, ids: Ids, carried: int, inputs: list[Input], step: Step, total: int | None
) -> ImageTrail:
    rise = _rise(trail, total)
    suspect = next(((one, sign) for one in inputs if (sign := expects_image(trail.habits, one))), None)
    movement = compare(trail, ids, carried, may_slide=trail.slides or bool(rise) or (trail.listed and bool(suspect)))
    loss = _certain_loss(trail, ids, carried, inputs, movement, rise)
    if loss is None and suspect and rise is None and not movement.came:
        loss = _likely_loss(trail, ids, carried, *suspect)

    habits, doubted = trail.habits, trail.doubted
    shown_limit, slides, listed = trail.shown_limit, trail.slides, trail.listed
    if movement.came:
        if doubted is not None and not movement.left:
            # There was room after all, so that turn had no image to lose.
            habits, shown_limit = disproved(habits, doubted), None
        habits, doubted = after_images(habits, inputs, movement.came), None
        listed = carried > movement.came or (listed and carried == len(ids))
        # A compaction takes images with it, but shows no limit.
        slides = bool(movement.left) and (step is Step.GREW or len(ids) >= len(trail.ids))
        if slides:
            shown_limit = max(len(ids), len(trail.ids))
        elif shown_limit is not None and len(ids) > shown_limit:
            shown_limit = None
    elif loss is not None:
        habits = replace(habits, idle=0)
        doubted = suspect[0].wording if suspect else doubted
    elif suspect is None and (ids or habits.turns):
        habits = after_text(habits, inputs)
    if loss is not None and ids and not slides and loss.sign is not Sign.MARKER:
        shown_limit = len(ids)

    return ImageTrail(
        ids=ids,
        shown_limit=shown_limit,
        carried=carried,
        absent=() if ids else trail.ids or trail.absent,
        total=trail.total + movement.came if total is None and trail.total is not None else total,
        listed=listed,
        slides=slides,
        habits=habits,
        doubted=doubted,
        dropped=movement.left if trail.ids else (),
        misplaced=movement.misplaced,
        loss=loss,
    )


def _may_recur(trail: ImageTrail, ids: Ids, carried: int) -> bool:
    """The input has images, and they would be the same if the agent sent the newest of a screen that did not change."""
    return carried > 0 and (not trail.listed or len(set(ids[-carried:])) == 1)


def _certain_loss(
    trail: ImageTrail, ids: Ids, carried: int, inputs: list[Input], movement: Movement, rise: int | None
) -> Loss | None:
    for one in inputs:
        if one.marker is Meaning.MEDIA_UNSEEN:
            return Loss(Sign.MARKER, one.item)
    if not rise or rise <= movement.came:
        return None
    if movement.came:
        # Some of the new images are missing. That shows a preference for old ones only if all of those stayed.
        if movement.left or len(ids) == movement.came:
            return None
    elif _may_recur(trail, ids, carried) and (
        trail.slides or trail.listed or any(one.has_image and one.source > ANY_TOOL for one in inputs)
    ):
        return None
    return Loss(Sign.HEADER, inputs[-1].item if inputs else None, rise - movement.came)


def _likely_loss(trail: ImageTrail, ids: Ids, carried: int, one: Input, sign: Sign) -> Loss | None:
    if one.marker is Meaning.MEDIA_REMOVED:
        return Loss(Sign.MARKER, one.item)
    # An agent that has made room for a new image keeps the newest, and one that sends none has no old ones to prefer.
    if one.marker is Meaning.MEDIA_SEEN or trail.slides or not ids:
        return None
    if _may_recur(trail, ids, carried) and (trail.listed or not names_another(trail.habits, one)):
        return None
    return Loss(sign, one.item)
