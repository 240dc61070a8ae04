"""Older images left the context. This is only `info`, since agents often keep just their newest images on purpose.

Why it matters: the model can no longer look at them.

Fix: if later turns ask about those images, raise the agent's limit or keep a description in their place.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.turn import Turn, placed_images
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    trail = turn.images
    if not trail.dropped or turn.partial:
        return
    message = f"{counted(len(trail.dropped), 'older image')} left the context, which now holds {len(trail.ids):,}."
    if trail.slides and trail.shown_limit and trail.ids:
        message += f" The agent seems to send at most {counted(trail.shown_limit, 'image')}."
    oldest = next(placed_images(turn), None)
    yield Finding(
        Code.IMAGE_DROPPED,
        Severity.INFO,
        message,
        "If later turns ask about dropped images, raise the agent's limit or keep a description of each.",
        () if oldest is None else (Evidence(oldest[0].item),),
        truncations=tuple(Truncation(TruncationKind.OLD_IMAGE, key) for key in dict.fromkeys(trail.dropped)),
    )
