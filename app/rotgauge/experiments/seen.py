"""The context sizes that the proxy has seen for a model."""

from bisect import bisect_right
from math import ceil

from msgspec import Struct

from rotgauge.settings import Settings


class Traffic(Struct, frozen=True):
    """The context sizes of one model's latest stored turns."""

    sizes: tuple[int, ...]
    """Smallest first. There is at least one."""

    @property
    def turns(self) -> int:
        return len(self.sizes)

    @property
    def median(self) -> int:
        return self._rank(0.5)

    @property
    def p90(self) -> int:
        return self._rank(0.9)

    @property
    def largest(self) -> int:
        return self.sizes[-1]

    def share_over(self, tokens: int) -> float:
        return (self.turns - bisect_right(self.sizes, tokens)) / self.turns

    def _rank(self, share: float) -> int:
        return self.sizes[ceil(share * self.turns) - 1]


def traffic(settings: Settings, model: str) -> Traffic | None:
    """None if there is no store, or it has no turn of this model."""
    from rotgauge.store import Store, locate

    if not locate(settings).exists():
        return None
    with Store(settings) as store:
        sizes = store.sizes(model)
    return Traffic(tuple(sorted(sizes))) if sizes else None
