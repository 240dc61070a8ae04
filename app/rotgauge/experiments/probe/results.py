"""What a probe found. `Result` is the public JSON: add fields, and never rename one."""

from collections.abc import Iterable

from msgspec import Struct

from rotgauge.experiments import SampleResult, Traffic
from rotgauge.experiments.probe.knee import KneeResult, Point
from rotgauge.experiments.probe.requests import Arm


class Cell(Struct, frozen=True, kw_only=True):
    tokens: int
    arm: Arm = Arm.PLAIN
    passed: int = 0
    samples: int = 0
    """Replies that were graded. A request that was truncated, refused or failed is not one."""
    interval: tuple[float, float] | None = None
    """Of the share that passed, at 95% confidence."""
    status: SampleResult = SampleResult.ANSWERED
    detail: str | None = None
    ungraded: int = 0
    context_tokens: int | None = None
    """The request's size by rotgauge's count."""
    reported_tokens: int | None = None
    example: str | None = None
    """The start of a reply that did not pass."""
    depth: float | None = None
    """Under --positions, the share of the filler that comes before the fact."""

    @property
    def point(self) -> Point | None:
        return Point(self.tokens, self.passed, self.samples) if self.status is SampleResult.ANSWERED else None


class Recovery(Struct, frozen=True, kw_only=True):
    """Each arm's share of passes, over the sizes beyond `usable_tokens` at which all three were measured."""

    plain: float
    reminder: float
    placebo: float
    beats_placebo: bool
    """By more than chance."""
    usable_tokens: int
    """With the reminder."""


class Seen(Struct, frozen=True, kw_only=True):
    """The sizes of this model's latest requests through the proxy."""

    turns: int
    median: int
    p90: int
    largest: int
    share_over: float | None
    """Of those beyond `usable_tokens`."""


class Result(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: KneeResult | None
    """None if not even the short context was measured."""
    usable_tokens: int | None
    cells: list[Cell]
    fails_at: int | None = None
    limited_by: SampleResult | None = None
    """The rule held until the upstream truncated or refused a size."""
    recovery: Recovery | None = None
    positions: list[Cell] = []
    traffic: Seen | None = None
    partial: bool = False
    saved: bool = False
    model: str
    api: str
    rule: str
    question: str
    filler: str
    command: str = ""
    """Serves with the reminder that was measured."""
    notes: list[str] = []


def points_of(cells: Iterable[Cell], arm: Arm) -> list[Point]:
    return sorted(cell.point for cell in cells if cell.arm is arm and cell.point)


def by_size(cells: Iterable[Cell]) -> dict[int, dict[Arm, Cell]]:
    rows: dict[int, dict[Arm, Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.tokens):
        rows.setdefault(cell.tokens, {})[cell.arm] = cell
    return rows


def beside(traffic: Traffic | None, usable: int | None) -> Seen | None:
    if traffic is None:
        return None
    over = round(traffic.share_over(usable), 4) if usable else None
    return Seen(turns=traffic.turns, median=traffic.median, p90=traffic.p90, largest=traffic.largest, share_over=over)
