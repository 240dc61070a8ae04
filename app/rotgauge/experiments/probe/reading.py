"""Draws a probe's conclusions from its measurements, and words them for the text and HTML reports."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rotgauge.experiments import SampleResult
from rotgauge.experiments.probe.knee import (
    CHANCE,
    Knee,
    Point,
    ProbeConclusion,
    chance_of_fall,
    find_knee,
    is_below,
    pooled,
)
from rotgauge.experiments.probe.requests import Arm
from rotgauge.experiments.probe.results import Cell, ProbeReport, Recovery, by_size, points_of

_LIMITS = (SampleResult.TRUNCATED, SampleResult.REFUSED)


def concluded(result: ProbeReport) -> ProbeReport:
    """Returns the result with its verdict, usable size and recovery filled in."""
    plain = [cell for cell in sorted(result.cells, key=lambda cell: cell.tokens) if cell.arm is Arm.PLAIN]
    points = points_of(plain, Arm.PLAIN)
    if not points or points[0].tokens:
        return result
    knee = find_knee(points)
    limits = [cell.status for cell in plain if cell.status in _LIMITS and cell.tokens > points[-1].tokens]
    return replace(
        result,
        verdict=knee.verdict,
        usable_tokens=knee.usable,
        fails_at=knee.fails_at,
        limited_by=limits[0] if limits and knee.verdict is ProbeConclusion.HOLDS else None,
        recovery=_recovery(result.cells, knee, points[0]),
    )


def _recovery(cells: Sequence[Cell], knee: Knee, short: Point) -> Recovery | None:
    if knee.verdict is not ProbeConclusion.DILUTION or knee.usable is None:
        return None
    rows = [[row[arm].point for arm in Arm if arm in row] for size, row in by_size(cells).items() if size > knee.usable]
    whole = [points for row in rows if len(points := [point for point in row if point]) == len(Arm)]
    if not whole:
        return None
    plain, reminder, placebo = (pooled(column) for column in zip(*whole, strict=True))
    usable = knee.usable
    for _, reminded, _ in whole:
        if is_below(reminded, short):
            break
        usable = reminded.tokens
    return Recovery(
        plain=round(plain.rate, 4),
        reminder=round(reminder.rate, 4),
        placebo=round(placebo.rate, 4),
        beats_placebo=chance_of_fall(reminder, placebo) <= CHANCE,
        usable_tokens=usable,
    )


def headline(result: ProbeReport) -> str:
    points = points_of(result.cells, Arm.PLAIN)
    usable = result.usable_tokens
    if result.verdict is None:
        return "The short context was not measured, so there is nothing to compare with."
    if usable is None:
        return (
            f"With no filler the rule is kept in only {points[0].passed} of {points[0].samples} replies, so length is "
            "not the cause. Reword the rule, or use another model."
        )
    held = f"up to {usable:,} tokens" if usable else "with no filler"
    if result.verdict is ProbeConclusion.DILUTION:
        return f"The rule holds {held}. At {result.fails_at:,} tokens it is kept under 85% as often as when short."
    if usable < points[-1].tokens:
        return f"The rule holds {held}. At {points[-1].tokens:,} it dips, as chance could. More --samples will tell."
    if result.limited_by:
        return f"The rule holds {held}. The upstream {result.limited_by} the next size, which says nothing of the rule."
    if not usable:
        return "The rule holds with no filler. No larger size was measured."
    return f"The rule holds {held}, the largest size measured. The knee, if there is one, lies beyond."


def remarks(result: ProbeReport) -> Iterator[str]:
    if result.partial:
        yield "The probe was stopped early. This is what it had measured."
    if result.recovery:
        yield from _won_back(result.recovery, result.usable_tokens or 0, result.command)
    yield from _doubts(result)
    if lost := _lost_fact(result.positions):
        yield lost
    if seen := result.traffic:
        beyond = "" if seen.share_over is None else f" {seen.share_over:.0%} were over {result.usable_tokens:,}."
        yield (
            f"Real traffic: this model's {seen.turns:,} latest request{'s' * (seen.turns != 1)} had a median of "
            f"{seen.median:,} tokens, a 90th percentile of {seen.p90:,} and at most {seen.largest:,}.{beyond}"
        )
    said = set()
    for cell in (*sorted(result.cells, key=lambda cell: cell.tokens), *result.positions):
        if (
            cell.detail
            and (kind := (cell.status, cell.detail if cell.status is SampleResult.NOT_RUN else "")) not in said
        ):
            said.add(kind)
            what = f"{cell.ungraded} not graded" if cell.status is SampleResult.ANSWERED else cell.status
            yield f"At {cell.tokens:,} tokens, {cell.arm}: {what}. {cell.detail}"
    yield from result.notes


def _won_back(recovery: Recovery, usable: int, command: str) -> Iterator[str]:
    yield (
        f"Beyond that, it is kept in {recovery.plain:.0%} of plain replies, {recovery.reminder:.0%} with a reminder "
        f"and {recovery.placebo:.0%} with the placebo."
    )
    gain = round(100 * (recovery.reminder - recovery.plain))
    if gain <= 0:
        yield "A reminder wins nothing back. Keep the context within the budget."
    elif not recovery.beats_placebo:
        yield f"A reminder wins back {gain} points, but does not beat the placebo by more than chance."
    else:
        reach = f", and holds up to {recovery.usable_tokens:,} tokens" if recovery.usable_tokens > usable else ""
        yield f"A reminder wins back {gain} points{reach}. To apply it: {command}"


def _doubts(result: ProbeReport) -> Iterator[str]:
    points = points_of(result.cells, Arm.PLAIN)
    if result.usable_tokens is None:
        return
    if dips := [f"{p.tokens:,}" for p in points if p.tokens <= result.usable_tokens and is_below(p, points[0])]:
        yield f"Adherence dips under the line at {', '.join(dips)} tokens, as chance could. More --samples will tell."
    placebo = [p for p in points_of(result.cells, Arm.PLACEBO) if p.tokens <= result.usable_tokens]
    plain = [p for p in points if p.tokens in {other.tokens for other in placebo}]
    if (
        plain
        and is_below(pooled(placebo), pooled(plain))
        and chance_of_fall(pooled(plain), pooled(placebo)) < CHANCE / 5
    ):
        yield "The placebo breaks the rule where the plain request keeps it: trailing text does harm on this model."


def _lost_fact(positions: Sequence[Cell]) -> str | None:
    measured = [(cell, cell.point) for cell in positions if cell.point]
    if len(measured) < 2:
        return None
    best = max((point for _, point in measured), key=lambda point: point.rate)
    size = f"At {best.tokens:,} tokens"
    if best.rate < 1 / 2:
        return f"{size} the fact is mostly missed wherever it stands."
    lost = [
        place(cell)
        for cell, point in measured
        if (not point.passed and best.rate == 1) or chance_of_fall(best, point) * (len(measured) - 1) <= CHANCE
    ]
    if not lost:
        return f"{size} the fact's position makes no difference beyond chance."
    return f"{size} the fact is lost more often at: {', '.join(lost)}."


def place(cell: Cell) -> str:
    return {0.0: "start", 0.5: "middle", 1.0: "end"}.get(cell.depth or 0.0, f"{cell.depth:.0%}")


def figure(cell: Cell | None) -> str:
    """Formats a cell for a table, as `9/10 (60-98%)`."""
    if cell is None:
        return SampleResult.NOT_RUN
    if cell.status is not SampleResult.ANSWERED or cell.interval is None:
        return cell.status
    return f"{cell.passed}/{cell.samples} ({100 * cell.interval[0]:.0f}-{cell.interval[1]:.0%})"
