"""Keeps the bodies and layouts of a `check` run in memory for its export, within a bound.

When the bound is passed, the turns that matter least give up their bytes, and each conversation keeps its share.

Each conversation keeps its first warning of each code, then its last turn, then its first turn, other warnings and
compactions.
"""

from collections import Counter
from enum import IntEnum

from msgspec import structs

from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import Report
from rotgauge.model.turn import Step

MOST_HELD = 64 * 1024 * 1024
"""Bytes of bodies, and as many of layouts."""
_AFTER_FREEING = 0.8


class _Worth(IntEnum):
    """Why a turn is kept, the best reason first."""

    FIRST_WARNING = 0  # of its code, in its conversation
    LATEST = 1
    EVENT = 2  # a first turn, a new warning, or either side of a compaction
    NONE = 3


class ExportedReports:
    """The reports of a run, in order."""

    def __init__(self) -> None:
        self.reports: list[Report] = []
        self._worths: list[_Worth] = []
        self._latest: dict[str, int] = {}
        self._warned: set[tuple[str, Code]] = set()
        self._bytes = Counter[tuple[str, ...]]()

    def add(self, report: Report) -> None:
        record = report.record
        new = {
            (record.conversation, one.code) for one in record.findings if one.new and one.severity is not Severity.INFO
        }
        before = self._latest.get(record.conversation)
        is_compaction = record.step is Step.SHRANK and any(
            one.new and one.code is Code.HISTORY_COMPACTED for one in record.findings
        )
        if is_compaction and before is not None:
            self._worths[before] = min(self._worths[before], _Worth.EVENT)
        is_event = new or is_compaction or before is None
        self._worths.append(_Worth.FIRST_WARNING if new - self._warned else _Worth.EVENT if is_event else _Worth.NONE)
        self._warned |= new
        self._latest[record.conversation] = len(self.reports)
        # No view reads the linker's state, which grows with the history, so one serves for all.
        self.reports.append(structs.replace(report, conversation=(self.reports or [report])[0].conversation))
        for fields in (("request_body", "response_body"), ("layout",)):
            self._bytes[fields] += _size(report, fields)
            if self._bytes[fields] > MOST_HELD:
                self._free(fields)

    def _free(self, fields: tuple[str, ...]) -> None:
        """Drops these fields by worth, and within that first from the conversations that hold the most."""
        seen, ranked = Counter[tuple[str, _Worth]](), []
        for at, (report, worth) in enumerate(zip(self.reports, self._worths, strict=True)):
            if _size(report, fields):
                owner = report.record.conversation
                rank = min(worth, _Worth.LATEST) if self._latest[owner] == at else worth
                seen[owner, rank] += 1
                ranked.append((rank, seen[owner, rank], at))
        for *_, at in sorted(ranked, reverse=True):
            if self._bytes[fields] <= MOST_HELD * _AFTER_FREEING:
                break
            self._bytes[fields] -= _size(self.reports[at], fields)
            self.reports[at] = structs.replace(self.reports[at], **dict.fromkeys(fields))


def _size(report: Report, fields: tuple[str, ...]) -> int:
    return sum(len(getattr(report, field) or b"") for field in fields)
