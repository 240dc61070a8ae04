"""The image that this turn is about is not in the request.

Details: it is a warning when the images stop changing although the turn looks like the earlier ones that brought an
image, or presents an attachment in English, Polish or Russian. So it is when the agent logs two more steps beside the
same screenshots, or when each image comes a turn late. It is an error when a client's marker or the
`x-rotgauge-images-total` header proves the loss.

Why it matters: nothing fails. The model answers about an old image, or invents one.

Fix: where the agent limits its images, keep the newest: `images[-n:]`, not `images[:n]`.

Not reported: a follow-up about the last image, an unchanged screenshot, a repeated or regenerated request, or a turn on
which the header did not rise. After just one image, the turn must mention an image or have no words. An agent that
always sends only its first image looks like an unchanged screen, until three steps in a row speak of a screenshot. It
should send the header.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.hashing import combine
from rotgauge.model.images import Loss, Sign
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SIGNS = {
    Sign.FORM: "This turn reads like the earlier ones that brought an image",
    Sign.WORDS: "The user presents a new image",
    Sign.TOOL: "A tool result reads like the earlier ones that brought an image",
    Sign.STEPS: "The agent has taken more steps",
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    trail, loss = turn.images, turn.images.loss
    if loss is None:
        return
    # The agent's own count holds across turns that were not seen, but not for history that the provider keeps.
    is_counted = loss.sign is Sign.HEADER and turn.unlinked and not turn.context.is_continuation
    if turn.partial and loss.sign is not Sign.MARKER and not is_counted:
        return
    likely = loss.sign in _SIGNS
    if likely and trail.habits.turns < settings.checks.newest_image_min_turns:
        return
    held = len(trail.ids)
    if loss.sign is Sign.MARKER:
        message = (
            "The client marked this turn's image as removed, so the model has not seen it. "
            f"The request holds {counted(held, 'image')}."
        )
        fix = "Make room by dropping older images, or send a smaller one, to a model that takes images."
    elif loss.sign is Sign.LATE:
        message = "The images run one turn late: the newest one here belongs to the turn before. That is an off-by-one."
        fix = "Let the slice run to the end: images[-n:], not images[-n - 1 : -1]. Add each image before its turn."
    else:
        message = f"{_reason(turn, loss)}, but the request holds {_holding(turn)}."
        fix = "Send the newest image with the turn that it belongs to."
        if held and not trail.slides:
            oldest = f"{held:,} images" if held > 1 else "image"
            message += f" The agent {'seems to keep' if likely else 'keeps'} its oldest {oldest}."
            fix = f"Keep the newest: images[-{held}:], not images[:{held}]."
            if trail.newest_first:
                fix = f"The list is newest first, so keep its start: images[:{held}], not images[-{held}:]."
    # Another sample of one request goes on from the same turn, and lacks the same image.
    event = combine(Code.NEWEST_IMAGE_DROPPED, turn.previous.turn_id) if turn.previous else None
    yield Finding(
        Code.NEWEST_IMAGE_DROPPED,
        Severity.WARNING if likely or loss.sign is Sign.LATE else Severity.ERROR,
        message,
        fix,
        (Evidence(loss.item, _quote(turn, loss.item)),),
        truncations=(Truncation(TruncationKind.NEWEST_IMAGE, event),),
    )


def _reason(turn: Turn, loss: Loss) -> str:
    if loss.sign in _SIGNS:
        return _SIGNS[loss.sign]
    return f"The agent says that it now has {counted(turn.images.total or 0, 'image')}"


def _holding(turn: Turn) -> str:
    ids = turn.images.ids
    if not ids:
        return "none"
    if turn.previous is not None and turn.previous.images.ids == ids:
        same = f"{len(ids):,} images" if len(ids) > 1 else "image"
        return f"the same {same} as turn {turn.previous.number}"
    return f"only {counted(len(ids), 'earlier image')}"


def _quote(turn: Turn, item: int | None) -> str | None:
    blocks = () if item is None else turn.context.messages[item].blocks
    return next((block.text[:1000] for block in blocks if block.text.strip()), None)
