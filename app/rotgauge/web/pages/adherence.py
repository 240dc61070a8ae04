"""Adherence: the share of rules kept against the size of the context, for each agent and model."""

from collections.abc import Iterable, Sequence
from math import log2

from msgspec import Struct

from rotgauge.diagnosis import BAND_STARTS, ENOUGH_CONVERSATIONS, Curve, Tally, Trend, curves_of
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.formats import short
from rotgauge.web.pages.links import Links

MOST_CURVES = 20
_FEWEST_BANDS = 4
_TOP, _HEIGHT = 24, 160
"""The plot's top and height in pixels. Horizontal positions are percentages, so that it fits any width."""


class Point(Struct, frozen=True):
    """One band's marker and confidence interval, in plot coordinates."""

    tally: Tally
    sizes: str
    x: float
    y: float
    low: float
    high: float


class Plot(Struct, frozen=True):
    """The coordinates for drawing one adherence curve."""

    curve: Curve
    points: Sequence[Point]
    edges: Sequence[tuple[float, str]]
    levels: Sequence[tuple[float, float]]
    budget: int | None
    budget_x: float | None


def adherence_page(tallies: Iterable[Tally], links: Links, agent: str | None, window: int) -> str:
    """Renders the adherence page. `window` is the most turns that the tallies can cover."""
    return render("adherence.html", links, section="adherence", agent=agent, window=window, **_values(tallies))


def adherence_fragment(tallies: Iterable[Tally], links: Links) -> str:
    """The curves alone, for an exported file."""
    return render("adherence/curves.html", links, **_values(tallies))


def _values(tallies: Iterable[Tally]) -> dict[str, object]:
    found = curves_of(tallies)
    return {
        "plots": [_plot(curve) for curve in found[:MOST_CURVES]],
        "others": found[MOST_CURVES:],
        "falling": sum(curve.trend is Trend.FALLS for curve in found),
        "enough": ENOUGH_CONVERSATIONS,
        "sizes": _sizes,
    }


def _plot(curve: Curve) -> Plot:
    last = max(curve.tallies[-1].band, _FEWEST_BANDS - 1)
    first = min(curve.tallies[0].band, last - _FEWEST_BANDS + 1)
    paired = len({tally.treated for tally in curve.tallies}) > 1

    def across(band: float) -> float:
        return round(100 * (band - first) / (last - first + 1), 2)

    def point(tally: Tally) -> Point:
        place, rate = (0.62 if tally.treated else 0.38) if paired else 0.5, tally.rate
        return Point(tally, _sizes(tally), across(tally.band + place), *map(_down, (rate.value, rate.low, rate.high)))

    starts = (0, *BAND_STARTS)
    edges = [(across(band), short(starts[band])) for band in range(first, min(last + 2, len(starts)))]
    return Plot(
        curve,
        [point(tally) for tally in curve.tallies],
        edges,
        [(_down(share), share) for share in (0, 0.25, 0.5, 0.75, 1)],
        # A round figure, since the band is no more exact than that.
        None if curve.budget is None else round(curve.budget, 2 - len(str(curve.budget))),
        None if curve.budget is None else across(_in_bands(curve.budget)),
    )


def _in_bands(tokens: int) -> float:
    ratio = tokens / BAND_STARTS[0]
    return ratio if ratio < 1 else 1 + log2(ratio)


def _down(share: float) -> float:
    return round(_TOP + _HEIGHT * (1 - share), 1)


def _sizes(tally: Tally) -> str:
    if tally.band == 0:
        return f"under {short(BAND_STARTS[0])}"
    start = short(BAND_STARTS[tally.band - 1])
    return f"{start} or more" if tally.band == len(BAND_STARTS) else f"{start} to {short(BAND_STARTS[tally.band])}"
