"""The stacked chart of each turn's tokens by part, with lines for the usable budget and the nominal limit."""

from collections.abc import Callable, Sequence

from msgspec import Struct, structs

from rotgauge.model.record import TurnRecord
from rotgauge.model.size import PARTS
from rotgauge.web.pages.conversation.axis import Axis, round_step, runs

HEIGHT = 280
REACH = 2.5
"""A limit is drawn to scale up to this many times the largest context. A higher one would flatten the bars."""
_HEADROOM = 1.1
_LABEL_HEIGHT = 18
_FAR_HEIGHT = 24
_MOST_FAR = 4
_LEVELS = 6


class Series(Struct, frozen=True):
    """One part of the context, such as tool output, drawn across all turns."""

    part: str
    path: str
    at_peak: int
    """Its tokens in the largest context."""


class Level(Struct, frozen=True):
    """A horizontal grid line."""

    y: float
    tokens: int


class Limit(Struct, frozen=True):
    """The line for the usable budget or the nominal limit."""

    name: str
    tokens: int
    """Its first value. It changes if the model does."""
    path: str
    label_y: float
    to_scale: bool


class Chart(Struct, frozen=True):
    """Everything that the template needs to draw the chart."""

    series: list[Series]
    """From the bottom."""
    levels: list[Level]
    limits: list[Limit]
    peak: TurnRecord
    sent: str
    """The path of the sizes that were sent, on the turns where a remedy changed the request."""
    break_y: float | None
    """Above this, limits that are far off are drawn in their order, and not to scale."""
    height: int = HEIGHT


def size_of(record: TurnRecord) -> int:
    return record.tokens.size(record.partial)


def chart_of(axis: Axis) -> Chart:
    peak = max(axis.turns, key=size_of)
    largest = max(size_of(peak), 1)
    lines: dict[str, list[int | None]] = {
        "usable": [record.budget.usable for record in axis.turns],
        "nominal": [record.budget.nominal for record in axis.turns],
    }
    near = {tokens for line in lines.values() for tokens in line if tokens and tokens <= largest * REACH}
    far = sorted({tokens for line in lines.values() for tokens in line if tokens} - near, reverse=True)
    top = max([largest, *near]) * _HEADROOM
    ceiling = _FAR_HEIGHT * min(len(far), _MOST_FAR) + (8 if far else 0)
    aloft = {tokens: _FAR_HEIGHT * min(place, _MOST_FAR) - 6 for place, tokens in enumerate(far, 1)}

    def y(tokens: int) -> float:
        return aloft.get(tokens) or round(HEIGHT - (HEIGHT - ceiling) * tokens / top, 1)

    series = []
    below = [0] * axis.count
    parts = [record.tokens.by_part(record.partial) for record in axis.turns]
    for part in PARTS:
        amounts = [max(own[part], 0) for own in parts]
        if any(amounts):
            above = [under + amount for under, amount in zip(below, amounts, strict=True)]
            series.append(
                Series(part, _stack(axis, list(map(y, below)), list(map(y, above))), amounts[axis.columns[peak.turn]])
            )
            below = above
    levels = [Level(y(tokens), tokens) for tokens in range(0, int(top) + 1, round_step(top / _LEVELS))]
    sizes = enumerate(record.sent_tokens for record in axis.turns)
    sent = "".join(f"M{column} {max(y(tokens), 0):g}h1" for column, tokens in sizes if tokens is not None)
    return Chart(series, levels, _limits(lines, y, near), peak, sent, ceiling if far else None)


def _stack(axis: Axis, feet: Sequence[float], tops: Sequence[float]) -> str:
    if axis.is_apart:
        bars = enumerate(zip(feet, tops, strict=True))
        return "".join(axis.box((column, column), top, round(foot - top, 1)) for column, (foot, top) in bars)
    there = "".join(f"V{top:g}h1" for top in tops)
    back = "".join(f"V{foot:g}h-1" for foot in reversed(feet))
    return f"M0 {feet[0]:g}{there}{back}z"


def _limits(lines: dict[str, list[int | None]], y: Callable[[int], float], near: set[int]) -> list[Limit]:
    limits: list[Limit] = []
    for name, line in lines.items():
        known = [tokens for tokens in line if tokens]
        if not known:
            continue
        path = "".join(
            f"M{first} {y(tokens):g}H{last + 1}"
            for tokens in sorted(set(known))
            for first, last in runs(column for column, value in enumerate(line) if value == tokens)
        )
        label_y = y(known[0]) - 6
        if limits and abs(label_y - limits[0].label_y) < _LABEL_HEIGHT:
            # Two labels would overlap, so the first goes under the lines.
            limits[0] = structs.replace(limits[0], label_y=max(limits[0].label_y, label_y) + 20)
        limits.append(Limit(name, known[0], path, label_y, known[0] in near))
    return limits
