"""Where a turn's images are."""

from collections.abc import Iterator

from rotgauge.model.context import Image, Message
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn


def placed_images(turn: Turn) -> Iterator[tuple[Entry, Image]]:
    """In the order of `turn.images.ids`."""
    for entry in turn.entries:
        for image in entry.message.fact(_images):
            yield entry, image


def _images(message: Message) -> tuple[Image, ...]:
    return tuple(block.image for block in message.blocks if block.image is not None)
