"""Prints the side-by-side report of `compare`."""

from collections.abc import Sequence

from rotgauge.cli.render.terminal import Terminal, counted
from rotgauge.diagnosis.compare import Change, Outcome, SideBySide, wording
from rotgauge.privacy import printable

_MOST_LINES = 20
_LONGEST_TEXT = 100
_STYLES = {Change.WORSE: "red", Change.BETTER: "green"}
_OUTCOME_STYLES = {Outcome.REGRESSION: "bold red", Outcome.IMPROVEMENT: "bold green"}


def show(report: SideBySide) -> None:
    terminal, before, after = Terminal(), report.before, report.after
    terminal.line(printable(f"Before: {before.label}"), "bold")
    terminal.line(printable(f"After:  {after.label}"), "bold")
    terminal.line()
    _table(terminal, ("", "before", "after"), [("", row) for row in wording.totals(report)])

    if edits := report.instructions:
        for sign, style, texts in (("-", "red", edits.removed), ("+", "green", edits.added)):
            quoted = [text for text in texts if text]
            for text in quoted[:_MOST_LINES]:
                terminal.line(printable(f"  {sign} {text}"), style)
            if len(quoted) > _MOST_LINES:
                terminal.line(f"  {sign} and {len(quoted) - _MOST_LINES:,} more, which --format json lists.", "dim")
    if note := wording.edits_note(report):
        terminal.line(f"  {note}", "dim")
    terminal.line()

    rules = [
        (
            _STYLES.get(row.change, ""),
            (
                wording.kept(row.before),
                wording.kept(row.after),
                wording.points(row.difference),
                wording.CHANGES[row.change],
                wording.rule_name(row)[:_LONGEST_TEXT],
            ),
        )
        for row in report.rules
    ]
    _table(terminal, ("kept before", "kept after", "points (95%)", "change", "rule"), rules)
    findings = [
        (
            _STYLES.get(row.change, ""),
            (
                f"{row.before:,} of {before.conversations:,}",
                f"{row.after:,} of {after.conversations:,}",
                wording.points(row.difference),
                wording.CHANGES[row.change],
                row.code,
            ),
        )
        for row in report.findings
    ]
    _table(terminal, ("warned before", "warned after", "points (95%)", "change", "warning"), findings)
    terminal.line(printable(report.summary), _OUTCOME_STYLES.get(report.outcome, "bold"))


def _table(terminal: Terminal, head: Sequence[str], rows: Sequence[tuple[str, Sequence[str]]]) -> None:
    """Each row has a style and its cells. A row with a style is never left out."""
    if not rows:
        return
    shown = [("dim", head), *(row for at, row in enumerate(rows) if at < _MOST_LINES or row[0])]
    widths = [max(len(cells[column]) for _, cells in shown) for column in range(len(head))]
    for style, cells in shown:
        terminal.line(printable("  " + "  ".join(map(str.ljust, cells, widths)).rstrip()), style)
    if left := len(rows) + 1 - len(shown):
        terminal.line(f"  {counted(left, 'more row')}, which --format json lists.", "dim")
    terminal.line()
