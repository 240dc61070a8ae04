"""The marks under the chart: a lane for each kind of event that the conversation had."""

from collections.abc import Callable

from msgspec import Struct

from rotgauge.model.findings import Code, TruncationKind
from rotgauge.model.record import RemedyOutcome, TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.web.pages.conversation.axis import Axis, runs

_SIGNS = 80
"""About how many icons fit across the page. Between icons, a line marks the turns."""


def _compacted(record: TurnRecord) -> bool:
    return TruncationKind.HISTORY in record.truncations or any(
        finding.code is Code.HISTORY_COMPACTED for finding in record.findings
    )


def _truncated(record: TurnRecord) -> bool:
    return any(kind is not TruncationKind.HISTORY for kind in record.truncations)


def _broke(record: TurnRecord) -> bool:
    return any(rule.verdict is Verdict.BROKEN for rule in record.users_rules)


def _treated(record: TurnRecord) -> bool:
    return any(remedy.outcome is RemedyOutcome.APPLIED for remedy in record.remedies)


_KINDS: dict[str, tuple[str, Callable[[TurnRecord], bool]]] = {
    "compaction": ("Compaction", _compacted),
    "truncation": ("Truncation", _truncated),
    "broken": ("Rule broken", _broke),
    "remedy": ("Remedy applied", _treated),
    "failure": ("Request failed", lambda record: record.failed),
}


class Lane(Struct, frozen=True):
    """One row under the chart, which marks the turns that had one kind of event."""

    kind: str
    label: str
    columns: list[int]
    signs: list[int]
    path: str
    attempts: dict[int, TurnRecord]
    """By column, the last attempt that had the event."""


def lanes_of(axis: Axis) -> list[Lane]:
    lanes = []
    for kind, (label, happened) in _KINDS.items():
        attempts = {column: one for column, tries in enumerate(axis.attempts) for one in tries if happened(one)}
        columns = list(attempts)
        if columns and axis.is_roomy:
            lanes.append(Lane(kind, label, columns, columns, "", attempts))
        elif columns:
            signs: list[int] = []
            for first, _ in runs(columns):
                if not signs or first - signs[-1] >= axis.count / _SIGNS:
                    signs.append(first)
            lanes.append(Lane(kind, label, columns, signs, axis.boxes(columns, 9, 4), attempts))
    return lanes
