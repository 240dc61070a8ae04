"""The report as one HTML file, with no script and nothing to fetch."""

from importlib.resources import files
from math import log1p
from typing import Any

from jinja2 import Environment, StrictUndefined

from rotgauge.experiments.probe.knee import KEPT_SHARE
from rotgauge.experiments.probe.reading import figure, headline, place, remarks
from rotgauge.experiments.probe.requests import Arm
from rotgauge.experiments.probe.results import ProbeReport, by_size, points_of

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 790, 34, 274
_LABEL_WIDTH = 46
# Arms with equal results would hide one another.
_NUDGE = {Arm.PLAIN: 0, Arm.REMINDER: 6, Arm.PLACEBO: -6}


def page(result: ProbeReport) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(
        result=result,
        headline=headline(result),
        remarks=list(remarks(result)),
        rows=by_size(result.cells),
        arms=list(Arm),
        figure=figure,
        place=place,
        chart=_chart(result) if result.verdict else None,
    )


def _chart(result: ProbeReport) -> dict[str, Any]:
    """Computes the chart's coordinates. Sizes double, so the axis is log(1 + x), which also has a place for 0."""
    rows, seen = by_size(result.cells), result.traffic
    unit = min(filter(None, rows), default=1)
    widest = log1p(max(*rows, seen.p90 if seen else 0, 1) / unit)

    def x(tokens: int) -> float:
        return round(_LEFT + 20 + (_RIGHT - _LEFT - 50) * log1p(tokens / unit) / widest, 1)

    def y(share: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    ticks: list[tuple[float, int]] = []
    for size in sorted(rows, key=lambda size: size != result.usable_tokens):
        if all(abs(x(size) - at) >= _LABEL_WIDTH for at, _ in ticks):
            ticks.append((x(size), size))
    series = {
        arm: [
            (x(size) + _NUDGE[arm], y(cell.point.rate), y(cell.interval[0]), y(cell.interval[1]), cell)
            for size, row in rows.items()
            if (cell := row.get(arm)) and cell.point and cell.interval
        ]
        for arm in reversed(Arm)
    }
    plain = [row[Arm.PLAIN] for row in rows.values() if Arm.PLAIN in row]
    return {
        "box": (_LEFT, _RIGHT, _TOP, _BOTTOM),
        "grid": [(y(share / 4), 25 * share) for share in range(5)],
        "ticks": ticks,
        "series": series,
        "threshold": y(KEPT_SHARE * points_of(result.cells, Arm.PLAIN)[0].rate),
        "usable": x(result.usable_tokens) if result.usable_tokens else None,
        "unread": [(x(cell.tokens), cell.status) for cell in plain if cell.point is None],
        "traffic": (x(seen.median), x(seen.p90)) if seen else None,
    }
