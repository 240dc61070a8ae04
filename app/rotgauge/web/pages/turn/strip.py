"""The context map: a strip that shows the messages in order and to scale, wrapped like lines of text."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from rotgauge.web.pages.formats import PART_NAMES, number
from rotgauge.web.pages.turn.items import Item

MOST_LANES = 4
_SEGMENTS_IN_A_LANE = 40
_CHARACTERS_IN_A_LANE = 150
_PIN_GAP = 2.0


class TokenRun(Struct, frozen=True):
    """A run of tokens of one part: one message, or several small ones."""

    part: str
    tokens: float
    label: str
    place: str


class Span(Struct):
    """The piece of a segment that falls in one lane. Its position and width are percentages of the lane."""

    x: float
    width: float
    segment: TokenRun
    caption: str


class Pin(Struct, frozen=True):
    """A marker at the message that a finding is about."""

    x: float
    finding: int
    place: str


class Lane(Struct):
    """One line of the wrapped strip."""

    start: float
    spans: list[Span] = []
    pins: list[Pin] = []
    fresh: list[tuple[float, float]] = []
    """Where messages were added or changed."""
    limit: float | None = None
    """Where the usable budget ends."""


def lanes_of(
    lead: Sequence[TokenRun], items: Sequence[Item], fresh: set[int], pins: Mapping[str, int], usable: int, grain: int
) -> list[Lane]:
    """`lead` comes before the messages. Messages under a `grain`th of the whole are drawn together."""
    start = sum(segment.tokens for segment in lead)
    sizes = [sum(item.parts.values()) for item in items]
    total = start + sum(sizes)
    if total <= 0:
        return []
    segments = [*lead, *_segments(items, sizes, total / grain if len(items) > grain else 0)]
    count = min(1 + len(segments) // _SEGMENTS_IN_A_LANE, MOST_LANES)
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
    for segment in segments:
        for lane, x, width in cut(position, position + segment.tokens):
            room = width * _CHARACTERS_IN_A_LANE / 100
            captions = (f"{segment.label} · {number(segment.tokens)}", segment.label, "")
            lane.spans.append(Span(x, width, segment, next(text for text in captions if len(text) <= room)))
        position += segment.tokens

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


def _segments(items: Sequence[Item], sizes: Sequence[float], least: float) -> Iterator[TokenRun]:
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


def _merged(group: Sequence[Item]) -> Iterator[TokenRun]:
    parts: dict[str, float] = {}
    for item in group:
        for part, tokens in item.parts.items():
            parts[part] = parts.get(part, 0) + tokens
    if len(group) == 1 and len(parts) > 1:
        return (TokenRun(part, tokens, PART_NAMES[part], group[0].place) for part, tokens in parts.items() if tokens)
    label = group[0].label if len(group) == 1 else f"{len(group):,} messages"
    return (TokenRun(part, tokens, label, group[0].place) for part, tokens in parts.items() if tokens)
