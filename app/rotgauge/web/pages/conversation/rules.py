"""The grid that shows each rule's verdict on each turn."""

from msgspec import Struct

from rotgauge.model.record import RuleRecord
from rotgauge.model.rules import Verdict
from rotgauge.web.pages.conversation.axis import Axis

MOST_ROWS = 20


class Row(Struct):
    """One rule, with the columns in which it was kept, broken or untested."""

    rule: RuleRecord
    kept: list[int] = []
    broken: list[int] = []
    untested: list[int] = []
    """Columns in which it was in force, and the reply gave no verdict."""


class RuleGrid(Struct, frozen=True):
    """The rows to draw, and counts of the rules that are left out."""

    rows: list[Row]
    """Those that were broken come first, by the turn of their first break."""
    more: int
    """Tested rules beyond the rows."""
    never_tested: int


def rule_grid(axis: Axis) -> RuleGrid:
    rows: dict[object, Row] = {}
    for column, record in enumerate(axis.turns):
        for rule in record.rules:
            key = rule.id or (rule.kind, rule.layer, rule.text)
            row = rows.get(key) or rows.setdefault(key, Row(rule))
            if rule.verdict is Verdict.UNCHECKED:
                row.untested.append(column)
            else:
                (row.kept if rule.verdict is Verdict.KEPT else row.broken).append(column)
    tested = [row for row in rows.values() if row.kept or row.broken]
    tested.sort(key=lambda row: (row.broken[0] if row.broken else axis.count, -len(row.kept)))
    return RuleGrid(tested[:MOST_ROWS], max(len(tested) - MOST_ROWS, 0), len(rows) - len(tested))
