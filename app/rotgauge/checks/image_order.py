"""The same images are in a different order than on the turn before, or old ones now stand after a new one.

Why it matters: "the last screenshot" and "slide 3" now mean other pictures, and the prompt cache is lost.

Fix: keep images in the order in which they came. Look for a set, a sort by file name, or downloads that race.

Not reported: a sliding window whose newest image repeats an earlier one.
"""

from collections.abc import Iterator
from itertools import islice

from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn, placed_images
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    ids, index = turn.images.ids, turn.images.misplaced
    if index is None or turn.partial or turn.previous is None:
        return
    before = turn.previous.images.ids or turn.previous.images.absent
    entry, _ = next(islice(placed_images(turn), index, None))
    message = (
        f"The images are in another order than on turn {turn.previous.number}: "
        f"image {index + 1} of {len(ids):,} was image {before.index(ids[index]) + 1} then."
    )
    fix = "Keep images in the order in which they came. Look for a set, a sort by file name, or downloads that race."
    if index and ids[index - 1] not in before:
        message = (
            f"Old images stand after the newest, which is image {index} of {len(ids):,}. Until now new images came "
            "last, so the model takes an old one for the latest. The agent seems to attach old images again at the end."
        )
        fix = "Put old images before the new ones, or leave them in the messages that brought them."
    yield Finding(Code.IMAGE_ORDER, Severity.WARNING, message, fix, (Evidence(entry.item),))
