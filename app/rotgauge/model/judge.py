"""What the engine asks of a model that looks for conflicts."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from rotgauge.model.rules import Layer


class Passage(Struct, frozen=True):
    """The instructions in one message."""

    layer: Layer
    text: str
    item: int | None = None
    position: int = 0


class Quote(Struct, frozen=True, order=True):
    """Words that really are in a passage."""

    passage: int
    offset: int
    text: str


Claim = tuple[Quote, Quote]
"""Two instructions that cannot both hold, the earlier first."""


class Judge(Protocol):
    def claims(self, key: int, passages: Callable[[], Sequence[Passage]]) -> Sequence[Claim]:
        """What is known so far about the instructions with this hash. `passages` gives them masked, if needed."""
