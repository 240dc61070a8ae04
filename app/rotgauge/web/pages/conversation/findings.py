"""A conversation's findings: each code once, with the turns that had it."""

from msgspec import Struct

from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.findings import Code
from rotgauge.model.record import FindingRecord, TurnRecord
from rotgauge.web.pages.conversation.axis import Axis, Run, runs

MOST_CASES = 6


class FindingGroup(Struct, frozen=True):
    record: TurnRecord
    finding: FindingRecord


class Entry(Struct, frozen=True):
    lead: FindingGroup
    """The first at the code's worst severity."""
    others: list[FindingGroup]
    """Further occurrences at that severity, as of another rule or another compaction."""
    more: int
    turns: list[Run]
    """The columns that had it at that severity."""
    milder: list[Run]


def entries_of(axis: Axis, diagnosis: Diagnosis) -> list[Entry]:
    """The worst first, and then as the diagnosis ranks its causes."""
    seen: dict[Code, list[FindingGroup]] = {}
    for attempts in axis.attempts:
        for record in attempts:
            for finding in record.findings:
                seen.setdefault(finding.code, []).append(FindingGroup(record, finding))
    causes = {code: place for place, code in enumerate(diagnosis.causes)}
    return sorted(
        (_entry(axis, cases) for cases in seen.values()),
        key=lambda entry: (-entry.lead.finding.severity.rank, causes.get(entry.lead.finding.code, len(causes))),
    )


def _entry(axis: Axis, cases: list[FindingGroup]) -> Entry:
    severity = max({case.finding.severity for case in cases}, key=lambda severity: severity.rank)
    worst = [case for case in cases if case.finding.severity is severity]
    # Each attempt at a turn reports its findings as new.
    distinct: dict[object, FindingGroup] = {}
    for case in worst:
        if case.finding.new or not distinct:
            distinct.setdefault((case.record.turn, case.finding.message, case.finding.evidence), case)
    lead, *others = distinct.values()
    columns = {axis.columns[case.record.turn] for case in worst}
    milder = {axis.columns[case.record.turn] for case in cases} - columns
    shown = others[: MOST_CASES - 1]
    return Entry(lead, shown, len(others) - len(shown), runs(sorted(columns)), runs(sorted(milder)))
