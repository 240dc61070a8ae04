"""Writes all the views as one HTML file, which runs no script and loads nothing.

A file with every turn of a long log would be too large to send, so each kind of view has a size limit, and the worst go
in first. A link to a view that was left out leads to a note that says so.

It has views for up to 300 conversations and 7 million characters, and leaves out the mildest first. A turn shows up to
100,000 characters, and past 64 MB in all the turns that matter least lose their text.
"""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from msgspec import Struct

from rotgauge.diagnosis import Diagnoser, ruled_turns
from rotgauge.diagnosis.rule_summaries import rules_by_agent
from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.findings import Code, Severity
from rotgauge.model.layout import TurnDetail
from rotgauge.model.record import FindingRecord, Report, TurnRecord
from rotgauge.web.pages.adherence import adherence_fragment
from rotgauge.web.pages.conversation import conversation_part
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.held import ExportedReports
from rotgauge.web.pages.links import Links
from rotgauge.web.pages.rules import rules_fragment
from rotgauge.web.pages.turn import details_of, turn_fragment

MOST_CONVERSATIONS = 300
CONVERSATIONS_ROOM = 3_000_000
TURNS_ROOM = 4_000_000
"""Characters of HTML."""

_LINKS = Links(export=True)
# Captured text cannot match either: its quotation marks are escaped.
_ID = re.compile(r' id="([^"]+)"')
_LINK = re.compile(r' href="#([ct]-[^"]+)"')


class Row(Struct, frozen=True, kw_only=True):
    """A conversation in the overview."""

    id: str
    agent: str
    model: str
    title: str | None
    client_id: str | None
    file: str | None
    started: float
    updated: float
    harmed_turns: int
    sent_tokens: int | None
    turn_count: int
    tokens: int
    usable: int
    severity: Severity | None
    findings: list[FindingRecord]


class Export:
    """Collects the reports of a `check` run, and renders them as one page."""

    def __init__(self, unroll: bool = False) -> None:
        """`unroll` is how the input was read, which a turn's `explain` command has to repeat."""
        self._unroll = unroll
        self._held = ExportedReports()

    @property
    def turns(self) -> int:
        return len(self._held.reports)

    def add(self, report: Report) -> None:
        self._held.add(report)

    def page(self, faults: int = 0) -> str:
        """`faults` is how many parts of the input could not be inspected."""
        everything = [report.record for report in self._held.reports]
        details: dict[str, list[TurnDetail]] = {}
        for detail in details_of(self._held.reports, self._unroll):
            details.setdefault(detail.record.conversation, []).append(detail)
        records = {owner: [detail.record for detail in own] for owner, own in details.items()}
        diagnoser = Diagnoser(everything)
        rows = sorted(
            map(_row, records.values()), key=lambda row: (-row.severity.rank if row.severity else 1, -row.harmed_turns)
        )
        diagnoses = {row.id: diagnoser.diagnosis(row.id) for row in rows[:MOST_CONVERSATIONS]}
        parts = (conversation_part(records[owner], diagnosis, _LINKS) for owner, diagnosis in diagnoses.items())
        conversation_views = _as_many_as_fit(parts, CONVERSATIONS_ROOM)
        ranked = _by_worth((details[row.id], diagnoses[row.id]) for row in rows[: len(conversation_views)])
        turns = _as_many_as_fit((turn_fragment(detail, _LINKS) for detail in ranked), TURNS_ROOM)
        html = render(
            "export.html",
            _LINKS,
            has_adherence=True,
            rows=rows,
            view={"conversations": rows[:MOST_CONVERSATIONS], "diagnoses": diagnoses, "now": time.time()},
            troubled=sum(row.severity in (Severity.WARNING, Severity.ERROR) for row in rows),
            turn_count=self.turns,
            faults=faults,
            rules=rules_fragment(rules_by_agent(everything), _LINKS),
            adherence=adherence_fragment(ruled_turns(everything), _LINKS),
            conversation_views=conversation_views,
            turns=turns,
        )
        return _without_dead_links(html)


def _by_worth(conversations: Iterable[tuple[list[TurnDetail], Diagnosis]]) -> list[TurnDetail]:
    """Sorts turns by importance: onsets, the first turn of each finding, each conversation's ends, and the rest."""
    ranked: list[tuple[tuple[int, int], TurnDetail]] = []
    for details, diagnosis in conversations:
        seen: set[tuple[Code, Severity]] = set()
        taken = Counter[int]()
        for place, detail in enumerate(details):
            record = detail.record
            first = {(finding.code, finding.severity) for finding in record.findings} - seen
            seen |= first
            reasons = (
                record.turn == diagnosis.onset_turn,
                any(severity is not Severity.INFO for _, severity in first),
                bool(first),
                place in (0, len(details) - 1),
                record.turn + 1 == diagnosis.onset_turn,
                _rank(record) > Severity.INFO.rank,
                _rank(record) == Severity.INFO.rank,
                True,
            )
            # Conversations take turns within a reason, however late in them it comes.
            taken[reason := reasons.index(True)] += 1
            ranked.append(((reason, taken[reason]), detail))
    return [detail for _, detail in sorted(ranked, key=lambda pair: pair[0])]


def _rank(record: TurnRecord) -> int:
    """The severity rank of the turn's worst new finding, or -1."""
    return max((finding.severity.rank for finding in record.findings if finding.new), default=-1)


def _row(records: Sequence[TurnRecord]) -> Row:
    onsets: dict[Code, FindingRecord] = {}
    findings = (finding for record in records for finding in record.findings)
    for finding in sorted(findings, key=lambda finding: (-finding.severity.rank, finding.since)):
        onsets.setdefault(finding.code, finding)
    last, source = records[-1], records[0].source
    return Row(
        id=last.conversation,
        agent=last.agent,
        title=last.title,
        client_id=last.client_id,
        file=source and PurePath(source).name,
        started=records[0].time,
        harmed_turns=sum(record.is_harmed for record in records),
        sent_tokens=last.sent_tokens,
        model=last.model,
        updated=last.time,
        turn_count=max(record.turn for record in records),
        tokens=last.tokens.size(last.partial),
        usable=last.budget.usable,
        severity=next((finding.severity for finding in onsets.values()), None),
        findings=list(onsets.values()),
    )


def _as_many_as_fit(parts: Iterable[str], room: int) -> list[str]:
    """Takes parts until `room` characters are used up, and always at least one."""
    fitting: list[str] = []
    for part in parts:
        room -= len(part)
        if room < 0 and fitting:
            break
        fitting.append(part)
    return fitting


def _without_dead_links(html: str) -> str:
    present = set(_ID.findall(html))
    return _LINK.sub(lambda link: link[0] if link[1] in present else ' href="#left-out"', html)
