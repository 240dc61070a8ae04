"""The grid that shows each rule's verdict on each turn."""

from collections import Counter

from msgspec import Struct

from rotgauge.model.record import RuleRecord
from rotgauge.model.rules import Verdict
from rotgauge.web.pages.conversation.axis import Axis

MOST_ROWS = 20
_MOST_REASONS = 5


class Row(Struct):
    """One rule, with the columns in which it was kept, broken or untested."""

    rule: RuleRecord
    kept: list[int] = []
    broken: list[int] = []
    untested: list[int] = []
    """Columns in which it was in force, and the reply gave no verdict."""
    why: str | None = None
    """The latest reason for that. Release 0.1.0 stored none."""


class RuleGrid(Struct, frozen=True):
    """The rows to draw, and counts of the rules that are left out."""

    rows: list[Row]
    """Those that were broken come first, by the turn of their first break."""
    more: int
    """Tested rules beyond the rows."""
    never_tested: int
    reasons: list[tuple[str, int]]
    """Why those were not tested on their last turn, the commonest first, each with its count of rules."""


def rule_grid(axis: Axis) -> RuleGrid:
    rows: dict[object, Row] = {}
    for column, record in enumerate(axis.turns):
        for rule in record.users_rules:
            key = rule.id or (rule.kind, rule.layer, rule.text)
            row = rows.get(key) or rows.setdefault(key, Row(rule))
            if rule.verdict is Verdict.UNCHECKED:
                row.why = rule.why
                row.untested.append(column)
            else:
                (row.kept if rule.verdict is Verdict.KEPT else row.broken).append(column)
    tested = [row for row in rows.values() if row.kept or row.broken]
    tested.sort(key=lambda row: (row.broken[0] if row.broken else axis.count, -len(row.kept)))
    reasons = Counter(row.why for row in rows.values() if row.why and not (row.kept or row.broken))
    return RuleGrid(
        tested[:MOST_ROWS], max(len(tested) - MOST_ROWS, 0), len(rows) - len(tested), reasons.most_common(_MOST_REASONS)
    )
