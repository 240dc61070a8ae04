"""The scorecard of `check` and `run`: how each of the user's rules fared, and which remedies were skipped."""

from collections.abc import Sequence

from msgspec import Struct, field

from rotgauge.cli.render.terminal import Terminal, counted
from rotgauge.diagnosis.coverage import tested_rules, widened
from rotgauge.diagnosis.skips import Skips
from rotgauge.model.diagnosis import Coverage
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.privacy import printable

_MOST_ROWS = 200
_MOST_KEPT_SHOWN = 20
_LONGEST_TEXT = 100
_MANY_UNTESTED = 10


class _Row(Struct):
    occasions: int = 0
    breaks: int = 0
    first_break: int | None = None


class Scorecard(Struct):
    """Counts each rule's occasions and breaks over a conversation."""

    rows: dict[str, _Row] = {}
    """By the rule's sentence, which may give several constraints."""
    coverage: Coverage = Coverage()
    skips: Skips = field(default_factory=Skips)

    def add(self, record: TurnRecord) -> None:
        self.skips.add(record)
        for name, rule in tested_rules(record.rules).items():
            is_broken = rule.verdict is Verdict.BROKEN
            if name in self.rows or len(self.rows) < _MOST_ROWS:
                row = self.rows.setdefault(name, _Row())
                row.occasions += 1
                row.breaks += is_broken
                row.first_break = row.first_break or (record.turn if is_broken else None)
        self.coverage = widened(self.coverage, record, len(self.rows))


def suggest_judge(terminal: Terminal, untested: int) -> None:
    if untested >= _MANY_UNTESTED:
        terminal.line(
            f"{untested:,} rules went untested. Let your own model read them: --judge-command (docs/judge.md)."
        )


def show(terminal: Terminal, cards: Sequence[Scorecard]) -> None:
    """Prints the sum of the cards. Over several conversations, a turn's number would say nothing."""
    for sentence in Skips.total(card.skips for card in cards).sentences():
        terminal.line(printable(f"  {sentence}"), "yellow")
        terminal.line()
    rows: dict[str, _Row] = {}
    for name, row in (item for card in cards for item in card.rows.items()):
        total = rows.setdefault(name, _Row(first_break=row.first_break if len(cards) == 1 else None))
        total.occasions += row.occasions
        total.breaks += row.breaks
    testable, instructions = max(card.coverage.testable for card in cards), max(card.coverage.rules for card in cards)
    if not (rows or instructions):
        return
    ranked = sorted(rows.items(), key=lambda item: (not item[1].breaks, item[1].first_break or 0, -item[1].occasions))
    shown = ranked[: sum(row.breaks > 0 for row in rows.values()) + _MOST_KEPT_SHOWN]
    if shown:
        terminal.line("  occasions  breaks  first break  rule", "dim")
    for name, row in shown:
        text = " ".join(name.split())
        text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
        first = f"turn {row.first_break:,}" if row.first_break else "-"
        line = f"  {row.occasions:>9,}  {row.breaks:>6,}  {first:<11}  {text}"
        terminal.line(printable(line), "red" if row.breaks else "")
    rest = (
        (len(ranked) - len(shown), "{} always kept"),
        (max(testable - len(rows), 0), "{} had no occasion"),
        # A rulebook holds only so many untested rules, and none that no constraint could be read from.
        (instructions - testable, "at least {} cannot be tested (rotgauge rules says why)"),
    )
    if notes := [what.format(counted(number, "more rule" if shown else "rule")) for number, what in rest if number]:
        terminal.line(f"  {'; '.join(notes)}.", "dim")
    terminal.line()
