"""A conversation's findings: each code once, with the turns that had it."""

from msgspec import Struct

from rotgauge.diagnosis.causes import extent
from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.findings import Code
from rotgauge.model.record import FindingRecord, TurnRecord
from rotgauge.web.pages.conversation.axis import Axis, Run, runs

MOST_OCCURRENCES = 6


class Occurrence(Struct, frozen=True):
    """A finding, with the turn that had it."""

    record: TurnRecord
    finding: FindingRecord


class Entry(Struct, frozen=True):
    """One code in the list of findings, with its occurrences."""

    lead: Occurrence
    """The first at the code's worst severity."""
    others: list[Occurrence]
    """Further occurrences at that severity, as of another rule or another compaction."""
    more: int
    turns: list[Run]
    """The columns that had it at that severity."""
    milder: list[Run]
    peak: Occurrence | None
    """For a finding about size, the occurrence at which it was worst, if that is not the lead."""


def entries_of(axis: Axis, diagnosis: Diagnosis) -> list[Entry]:
    """Groups the findings by code, worst first and then in the diagnosis's order of causes."""
    seen: dict[Code, list[Occurrence]] = {}
    for attempts in axis.attempts:
        for record in attempts:
            for finding in record.findings:
                seen.setdefault(finding.code, []).append(Occurrence(record, finding))
    causes = {code: place for place, code in enumerate(diagnosis.causes)}
    return sorted(
        (_entry(axis, occurrences) for occurrences in seen.values()),
        key=lambda entry: (-entry.lead.finding.severity.rank, causes.get(entry.lead.finding.code, len(causes))),
    )


def _entry(axis: Axis, occurrences: list[Occurrence]) -> Entry:
    severity = max({occurrence.finding.severity for occurrence in occurrences}, key=lambda severity: severity.rank)
    worst = [occurrence for occurrence in occurrences if occurrence.finding.severity is severity]
    # Each attempt at a turn reports its findings as new.
    distinct: dict[object, Occurrence] = {}
    for occurrence in worst:
        if occurrence.finding.new or not distinct:
            distinct.setdefault(
                (occurrence.record.turn, occurrence.finding.message, occurrence.finding.evidence), occurrence
            )
    lead, *others = distinct.values()
    if not lead.finding.muted:  # a muted rule stays listed under one that is not
        others += [one for one in occurrences if one.finding.muted and one.finding.new and one not in others]
    columns = {axis.columns[occurrence.record.turn] for occurrence in worst}
    milder = {axis.columns[occurrence.record.turn] for occurrence in occurrences} - columns
    shown = others[: MOST_OCCURRENCES - 1]
    peak = max([lead, *occurrences], key=lambda occurrence: extent(occurrence.finding.code, occurrence.record))
    spans = runs(sorted(columns)), runs(sorted(milder))
    return Entry(lead, shown, len(others) - len(shown), *spans, None if peak is lead else peak)
