"""The report for a terminal: a table, a chart and the verdict, as lines with a style."""

from collections.abc import Iterator

from rotgauge.experiments.probe.knee import ProbeConclusion
from rotgauge.experiments.probe.reading import figure, headline, place, remarks
from rotgauge.experiments.probe.requests import Arm
from rotgauge.experiments.probe.results import Cell, ProbeReport, by_size

_BAR = 16
_COLUMN = 19
_STYLES = {
    ProbeConclusion.HOLDS: "bold green",
    ProbeConclusion.DILUTION: "bold red",
    ProbeConclusion.FAILS_WHEN_SHORT: "bold yellow",
}


def lines(result: ProbeReport) -> Iterator[tuple[str, str]]:
    rows = by_size(result.cells)
    yield f"{result.model}: {result.rule}", "bold"
    yield "", ""
    yield "Replies that kept the rule, with 95% intervals", "dim"
    yield _row("tokens", *Arm), "dim"
    for size, row in rows.items():
        yield _row(f"{size:,}", *(figure(row.get(arm)) for arm in Arm)), ""
    yield "", ""
    yield _row("tokens", *Arm), "dim"
    for size, row in rows.items():
        mark = "< usable" if size and size == result.usable_tokens else ""
        yield _row(f"{size:,}", *(_bar(row.get(arm)) for arm in Arm), mark), ""
    if result.positions:
        yield "", ""
        yield f"Replies that found the fact, at {result.positions[0].tokens:,} tokens", "dim"
        for cell in result.positions:
            yield _row(place(cell), _bar(cell), figure(cell) if cell.point else ""), ""
    yield "", ""
    yield f"Verdict: {result.verdict or 'none'}", _STYLES[result.verdict] if result.verdict else "bold"
    yield f"  {headline(result)}", ""
    for remark in remarks(result):
        yield f"  {remark}", ""


def _row(label: str, *columns: str) -> str:
    return f"{label:>9}  {' '.join(f'{column:<{_COLUMN}}' for column in columns)}".rstrip()


def _bar(cell: Cell | None) -> str:
    if cell is None or cell.point is None:
        return figure(cell)
    return ("#" * round(_BAR * cell.point.rate)).ljust(_BAR, ".")
