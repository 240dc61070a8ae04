"""The grid that shows which images each turn's request held.

Each image has a row, oldest at the bottom, including those that were never sent. An agent that keeps its newest images
draws a rising band. One that keeps its oldest draws a flat block, with crosses rising above it.
"""

from msgspec import Struct

from rotgauge.model.findings import Code, TruncationKind
from rotgauge.model.record import TurnRecord
from rotgauge.web.pages.conversation.axis import Axis, Run, round_step

_ROW_HEIGHT = 18
_MOST_HEIGHT = 324
_LEAST_ROOMY = 13
"""A row this high has room for a figure."""
_LABELS = 6
_CROSSES = 40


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
    places: list[Cell]
    """Each image's position in its request, if there is room to print it."""
    lost: list[Cell]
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
    kept_oldest = 0
    is_whole = all(record.images == len(record.image_ids) for record in axis.turns)
    for column, attempts in enumerate(axis.attempts):
        ids = attempts[-1].image_ids
        for image in ids:
            row = rows.setdefault(image, len(spans))
            if row == len(spans):
                spans.append([(column, column)])
            elif spans[row][-1][1] >= column - 1:
                spans[row][-1] = (spans[row][-1][0], column)
            else:
                spans[row].append((column, column))
        if any(map(_lost_its_image, attempts)):
            if is_whole and not lost and len(set(ids)) == len(rows):
                kept_oldest = len(ids)
            lost.append((column, len(spans)))
            spans.append([])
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
        places=[
            Cell(column, middle(rows[image]), place)
            for column, record in enumerate(axis.turns if is_roomy and axis.is_roomy else ())
            for image, place in {image: place for place, image in enumerate(record.image_ids, 1)}.items()
        ],
        lost=gone,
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
