"""What a probe found. `ProbeReport` is the public JSON: add fields, and never rename one."""

from collections.abc import Iterable

from msgspec import Struct

from rotgauge.experiments import SampleResult, Traffic
from rotgauge.experiments.probe.knee import Point, ProbeConclusion
from rotgauge.experiments.probe.requests import Arm


class Cell(Struct, frozen=True, kw_only=True):
    """The measurements for one size and arm."""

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


class TrafficSummary(Struct, frozen=True, kw_only=True):
    """The sizes of this model's latest requests through the proxy."""

    turns: int
    median: int
    p90: int
    largest: int
    share_over: float | None
    """The share of them that are larger than `usable_tokens`."""


class ProbeReport(Struct, frozen=True, kw_only=True):
    """The whole result, as `probe --format json` prints it."""

    schema: int = 1
    verdict: ProbeConclusion | None
    """None if not even the short context was measured."""
    usable_tokens: int | None
    cells: list[Cell]
    fails_at: int | None = None
    limited_by: SampleResult | None = None
    """The rule held until the upstream truncated or refused a size."""
    recovery: Recovery | None = None
    positions: list[Cell] = []
    traffic: TrafficSummary | None = None
    partial: bool = False
    saved: bool = False
    model: str
    api: str
    rule: str
    question: str
    filler: str
    command: str = ""
    """The `serve` command that applies the measured reminder."""
    notes: list[str] = []


def points_of(cells: Iterable[Cell], arm: Arm) -> list[Point]:
    return sorted(cell.point for cell in cells if cell.arm is arm and cell.point)


def by_size(cells: Iterable[Cell]) -> dict[int, dict[Arm, Cell]]:
    rows: dict[int, dict[Arm, Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.tokens):
        rows.setdefault(cell.tokens, {})[cell.arm] = cell
    return rows


def summarise_traffic(traffic: Traffic | None, usable: int | None) -> TrafficSummary | None:
    """Summarises the stored traffic's sizes against the measured budget."""
    if traffic is None:
        return None
    over = round(traffic.share_over(usable), 4) if usable else None
    return TrafficSummary(
        turns=traffic.turns, median=traffic.median, p90=traffic.p90, largest=traffic.largest, share_over=over
    )
