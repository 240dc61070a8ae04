"""Adherence: how often each rule is kept, against the size of the context, for each agent and model."""

from collections.abc import Iterable, Sequence
from math import log2

from msgspec import Struct

from rotgauge.diagnosis import BAND_STARTS, ENOUGH_CONVERSATIONS, Curve, RuleCurve, RuledTurn, Tally, Trend, curves_of
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.formats import short
from rotgauge.web.pages.links import Links

MOST_CURVES = 20
MOST_RULES = 60
"""The further charts of single rules, which the agents share."""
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
    """The coordinates for drawing one rule's curve."""

    curve: RuleCurve
    points: Sequence[Point]
    edges: Sequence[tuple[float, str]]
    levels: Sequence[tuple[float, float]]
    budget_x: float | None


class Card(Struct, frozen=True):
    """One agent and model: the curve that matters most, and the others that are drawn."""

    curve: Curve
    lead: Plot
    others: Sequence[Plot]
    always_kept: Sequence[RuleCurve]
    more: int
    """Broken rules beyond those that are drawn."""


def adherence_page(turns: Iterable[RuledTurn], links: Links, agent: str | None, window: int) -> str:
    """Renders the adherence page. `window` is the most turns that it can cover."""
    return render("adherence.html", links, section="adherence", agent=agent, window=window, **_values(turns))


def adherence_fragment(turns: Iterable[RuledTurn], links: Links) -> str:
    """The curves alone, for an exported file."""
    return render("adherence/curves.html", links, **_values(turns))


def _values(turns: Iterable[RuledTurn]) -> dict[str, object]:
    found = curves_of(turns)
    room = MOST_RULES // max(min(len(found), MOST_CURVES), 1)
    return {
        "cards": [_card(curve, room) for curve in found[:MOST_CURVES]],
        "others": found[MOST_CURVES:],
        "falling": sum(curve.worst.trend is Trend.FALLS for curve in found),
        "enough": ENOUGH_CONVERSATIONS,
        "rounded_down": _rounded_down,
    }


def _card(curve: Curve, room: int) -> Card:
    rest = [rule for rule in curve.rules if rule is not curve.worst]
    broken = [rule for rule in rest if rule.kept < rule.tested]
    others = [_plot(rule) for rule in broken[:room]]
    always_kept = [rule for rule in rest if rule.kept == rule.tested]
    return Card(curve, _plot(curve.worst), others, always_kept, len(broken) - len(others))


def _rounded_down(tokens: int) -> int:
    """To three digits, and never up, which could pass the break."""
    step = int(10 ** max(len(str(tokens)) - 3, 0))
    return tokens // step * step


def _plot(curve: RuleCurve) -> Plot:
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
        None if curve.budget is None else across(_in_bands(curve.budget.value)),
    )


def _in_bands(tokens: float) -> float:
    ratio = tokens / BAND_STARTS[0]
    return ratio if ratio < 1 else 1 + log2(ratio)


def _down(share: float) -> float:
    return round(_TOP + _HEIGHT * (1 - share), 1)


def _sizes(tally: Tally) -> str:
    if tally.band == 0:
        return f"under {short(BAND_STARTS[0])}"
    start = short(BAND_STARTS[tally.band - 1])
    return f"{start} or more" if tally.band == len(BAND_STARTS) else f"{start} to {short(BAND_STARTS[tally.band])}"
