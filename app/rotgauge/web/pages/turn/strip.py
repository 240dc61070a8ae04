"""The map: the context as a strip, in order and to scale, wrapped into lanes like lines of text."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from rotgauge.web.pages.formats import PART_NAMES, number
from rotgauge.web.pages.turn.items import Item

MOST_LANES = 4
_STRETCHES_IN_A_LANE = 40
_CHARACTERS_IN_A_LANE = 150
_PIN_GAP = 2.0


class Stretch(Struct, frozen=True):
    part: str
    tokens: float
    label: str
    place: str


class Span(Struct):
    """Its place and width are percentages of a lane."""

    x: float
    width: float
    stretch: Stretch
    caption: str


class Pin(Struct, frozen=True):
    x: float
    finding: int
    place: str


class Lane(Struct):
    start: float
    spans: list[Span] = []
    pins: list[Pin] = []
    fresh: list[tuple[float, float]] = []
    """Where messages were added or changed."""
    limit: float | None = None
    """Where the usable budget ends."""


def lanes_of(
    lead: Sequence[Stretch], items: Sequence[Item], fresh: set[int], pins: Mapping[str, int], usable: int, grain: int
) -> list[Lane]:
    """`lead` comes before the messages. Messages under a `grain`th of the whole are drawn together."""
    start = sum(stretch.tokens for stretch in lead)
    sizes = [sum(item.parts.values()) for item in items]
    total = start + sum(sizes)
    if total <= 0:
        return []
    stretches = [*lead, *_stretches(items, sizes, total / grain if len(items) > grain else 0)]
    count = min(1 + len(stretches) // _STRETCHES_IN_A_LANE, MOST_LANES)
    length = total / count
    lanes = [Lane(length * at) for at in range(count)]

    def point(position: float) -> tuple[Lane, float]:
        lane = lanes[min(int(position / length), count - 1)]
        return lane, 100 * (position - lane.start) / length

    def cut(begin: float, end: float) -> Iterator[tuple[Lane, float, float]]:
        for lane in lanes:
            left, right = max(begin, lane.start), min(end, lane.start + length)
            if right - left > 1e-6:
                yield lane, 100 * (left - lane.start) / length, 100 * (right - left) / length

    position = 0.0
    for stretch in stretches:
        for lane, x, width in cut(position, position + stretch.tokens):
            room = width * _CHARACTERS_IN_A_LANE / 100
            captions = (f"{stretch.label} · {number(stretch.tokens)}", stretch.label, "")
            lane.spans.append(Span(x, width, stretch, next(text for text in captions if len(text) <= room)))
        position += stretch.tokens

    position, runs = start, list[list[float]]()
    for item, size in zip(items, sizes, strict=True):
        if item.index in fresh:
            if not runs or runs[-1][1] != position:
                runs.append([position, position])
            runs[-1][1] = position + size
        if item.place in pins:
            lane, x = point(position + size / 2)
            if not lane.pins or x - lane.pins[-1].x >= _PIN_GAP:
                lane.pins.append(Pin(x, pins[item.place], item.place))
        position += size
    for begin, end in runs:
        for lane, x, width in cut(begin, end):
            lane.fresh.append((x, width))
    if 0 < usable < total:
        lane, x = point(usable)
        lane.limit = x
    return lanes


def _stretches(items: Sequence[Item], sizes: Sequence[float], least: float) -> Iterator[Stretch]:
    group: list[Item] = []
    held = 0.0
    for item, size in zip(items, sizes, strict=True):
        if group and (held >= least or size >= least):
            yield from _merged(group)
            group, held = [], 0.0
        group.append(item)
        held += size
    if group:
        yield from _merged(group)


def _merged(group: Sequence[Item]) -> Iterator[Stretch]:
    parts: dict[str, float] = {}
    for item in group:
        for part, tokens in item.parts.items():
            parts[part] = parts.get(part, 0) + tokens
    if len(group) == 1 and len(parts) > 1:
        return (Stretch(part, tokens, PART_NAMES[part], group[0].place) for part, tokens in parts.items() if tokens)
    label = group[0].label if len(group) == 1 else f"{len(group):,} messages"
    return (Stretch(part, tokens, label, group[0].place) for part, tokens in parts.items() if tokens)
