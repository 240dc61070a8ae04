"""The horizontal axis that the conversation page's chart and grids share, with one column for each turn.

Text and marks are placed by percentages, and shapes are paths in units of one column that stretch to the page. So
nothing is laid out for one width, and no letter is stretched.
"""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from rotgauge.model.record import TurnRecord

MOST_ROOMY = 48
"""Up to this many columns, each has room for an icon."""
MOST_APART = 100
"""Up to this many columns are drawn with gaps between them."""
_WIDEST_BAR = 0.09
_TICKS = 8

Run = tuple[int, int]
"""The first and the last of some neighbouring columns."""


class Tick(Struct, frozen=True):
    """A turn's number, at its place on the axis."""

    x: str
    number: int


class Axis:
    """Maps a conversation's turns to columns.

    Of several attempts at a turn the last is drawn, but the events of all are marked.
    """

    def __init__(self, records: Sequence[TurnRecord]) -> None:
        attempts: dict[int, list[TurnRecord]] = {}
        for record in records:
            attempts.setdefault(record.turn, []).append(record)
        self.attempts = [attempts[number] for number in sorted(attempts)]
        self.turns = [tries[-1] for tries in self.attempts]
        self.columns = {record.turn: column for column, record in enumerate(self.turns)}
        self.count = len(self.turns)
        self.is_roomy = self.count <= MOST_ROOMY
        self.is_apart = self.count <= MOST_APART
        self.gap = (1 - min(0.8, _WIDEST_BAR * self.count)) / 2 if self.is_apart else 0
        """On each side of a bar, in columns."""

    def x(self, columns: float) -> str:
        return f"{round(100 * columns / self.count, 3):g}%"

    def middle(self, column: int) -> str:
        return self.x(column + 0.5)

    def box(self, run: Run, top: float, height: float) -> str:
        """A path over these columns: a box in each, or one over all where they have no gaps."""
        first, last = run
        pieces = [(column, 1) for column in range(first, last + 1)] if self.is_apart else [(first, last - first + 1)]
        return "".join(
            f"M{start + self.gap:g} {top:g}v{height:g}h{width - 2 * self.gap:g}v{-height:g}z" for start, width in pieces
        )

    def boxes(self, columns: Iterable[int], top: float, height: float) -> str:
        return "".join(self.box(run, top, height) for run in runs(columns))

    @property
    def ticks(self) -> list[Tick]:
        step = 1 if self.count <= 2 * _TICKS else round_step(self.count / _TICKS)
        chosen = [column for column, record in enumerate(self.turns) if record.turn % step == 0]
        if not chosen or chosen[0] > step / 2:
            chosen.insert(0, 0)
        return [Tick(self.middle(column), self.turns[column].turn) for column in chosen]


def runs(columns: Iterable[int]) -> list[Run]:
    """Groups ascending column numbers into ranges of consecutive ones."""
    found: list[Run] = []
    for column in columns:
        if found and column <= found[-1][1] + 1:
            found[-1] = (found[-1][0], column)
        else:
            found.append((column, column))
    return found


def round_step(least: float) -> int:
    """The smallest of 1, 2, 5, 10, 20 and so on that is not below `least`."""
    power: int = 10 ** math.floor(math.log10(max(least, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)
