"""The grid that shows which images each turn's request held.

Each image has a row, oldest at the bottom, including those that were never sent. An agent that keeps its newest images
draws a rising band. One that keeps its oldest draws a flat block, with crosses rising above it.
"""

from msgspec import Struct

from rotgauge.model.findings import Code, TruncationKind
from rotgauge.model.record import TurnRecord
from rotgauge.web.pages.conversation.axis import Axis, Run, round_step, runs

_ROW_HEIGHT = 18
_MOST_HEIGHT = 324
_LEAST_ROOMY = 13
"""A row this high has room for a figure."""
_LABELS = 6
_CROSSES = 40
_MOST_LOST_AT_ONCE = 100


class Cell(Struct, frozen=True):
    """A numbered position in the grid."""

    column: int
    y: float
    """The vertical centre of its row."""
    number: int


class ImageGrid(Struct, frozen=True):
    """Everything that the template needs to draw the grid."""

    height: float
    sent: str
    """The path of the images that a request held."""
    missing: str
    """The path of the cells that a lost image should have filled."""
    delayed: str
    """The path of the cells that an image filled only on the next turn."""
    places: list[Cell]
    """Each image's position in its request, if there is room to print it."""
    lost: list[Cell]
    """The images that never reached the model."""
    lost_numbers: list[Run]
    is_estimate: bool
    """The agent gave no total, so a turn is taken to have lost as many images as the fewest that a turn brought."""
    late: list[Cell]
    """The images that came, or were due, a turn late."""
    crosses: list[Cell]
    """The lost images that get a cross, thinned out so that the crosses do not overlap."""
    labels: list[Cell]
    images: int
    """How many distinct images were sent."""
    most: int
    """The most images in one request."""
    left: int
    """How many were sent earlier, and are not in the last request."""
    is_whole: bool
    """Whether the records list every image. For a request with very many, they list only the last."""
    kept_oldest: int
    """The size of the request that first lacked its newest image, if it still held every earlier one."""


def image_grid(axis: Axis) -> ImageGrid | None:
    rows: dict[object, int] = {}
    spans: list[list[Run]] = []
    lost: list[tuple[int, int]] = []
    late: list[tuple[int, int]] = []
    awaited: list[tuple[int, int]] = []
    arrivals: set[int] = set()
    kept_oldest, is_estimate = 0, False
    is_whole = all(record.images == len(record.image_ids) for record in axis.turns)
    for column, attempts in enumerate(axis.attempts):
        ids = attempts[-1].image_ids
        new = [image for image in dict.fromkeys(ids) if image not in rows]
        is_late = any(record.images_late for record in attempts)
        if is_late and column and not awaited:
            # Nothing showed on the turn before that its images were missing.
            awaited = [(column - 1, len(spans) + more) for more in range(len(new))]
            spans += [[] for _ in awaited]
        if is_late:
            rows |= {image: row for image, (_, row) in zip(new, awaited, strict=False)}
            late += awaited[: len(new)]
            awaited = awaited[len(new) :]
        lost += awaited
        awaited = []
        for image in ids:
            row = rows.setdefault(image, len(spans))
            if row == len(spans):
                spans.append([])
            if spans[row] and spans[row][-1][1] >= column - 1:
                spans[row][-1] = (spans[row][-1][0], column)
            else:
                spans[row].append((column, column))
        if new:
            arrivals.add(len(new))
        if losing := next(filter(_lost_its_image, attempts), None):
            if is_whole and not lost and not is_late and len(set(ids)) == len(rows):
                kept_oldest = len(ids)
            is_estimate |= not losing.images_missing
            count = min(losing.images_missing or min(arrivals, default=1), _MOST_LOST_AT_ONCE)
            awaited = [(column, len(spans) + more) for more in range(count)]
            spans += [[] for _ in awaited]
    # The last turn of a run that is one turn late still waits for its own.
    (late if axis.turns[-1].images_late else lost).extend(awaited)
    if not spans:
        return None
    each = min(_ROW_HEIGHT, _MOST_HEIGHT / len(spans))
    height = each * len(spans)
    gap = 1 if each >= 6 else 0
    is_roomy = each >= _LEAST_ROOMY

    def middle(row: int) -> float:
        return round(height - each * (row + 0.5), 1)

    def box(run: Run, row: int) -> str:
        return axis.box(run, round(height - each * (row + 1) + gap, 2), round(each - 2 * gap, 2))

    gone = [Cell(column, middle(row), row + 1) for column, row in lost]
    crosses = gone[:1]
    for cell in gone[1:]:
        if axis.is_roomy or cell.column - crosses[-1].column >= axis.count / _CROSSES:
            crosses.append(cell)
    step = 1 if is_roomy else round_step(len(spans) / _LABELS)
    return ImageGrid(
        height=round(height),
        sent="".join(box(run, row) for row, held in enumerate(spans) for run in held),
        missing="".join(box((column, column), row) for column, row in lost if is_roomy),
        delayed="".join(box((column, column), row) for column, row in late),
        places=[
            Cell(column, middle(rows[image]), place)
            for column, record in enumerate(axis.turns if is_roomy and axis.is_roomy else ())
            for image, place in {image: place for place, image in enumerate(record.image_ids, 1)}.items()
        ],
        lost=gone,
        lost_numbers=runs(cell.number for cell in gone),
        is_estimate=is_estimate,
        late=[Cell(column, middle(row), row + 1) for column, row in late],
        crosses=crosses,
        labels=[Cell(0, middle(row), row + 1) for row in range(step - 1, len(spans), step)],
        images=len(rows),
        most=max(record.images for record in axis.turns),
        left=len(rows) - len(set(axis.turns[-1].image_ids)) if is_whole else 0,
        is_whole=is_whole,
        kept_oldest=kept_oldest,
    )


def _lost_its_image(record: TurnRecord) -> bool:
    return TruncationKind.NEWEST_IMAGE in record.truncations or any(
        finding.code is Code.NEWEST_IMAGE_DROPPED for finding in record.findings
    )
