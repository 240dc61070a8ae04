"""Builds each turn's `TurnDetail` from in-memory reports, for an exported file. The server gets it from the store."""

import re
from collections import Counter
from collections.abc import Iterable

from rotgauge.model.layout import TurnDetail, numbers_cited, unpack
from rotgauge.model.record import Report, TurnRecord


def details_of(reports: Iterable[Report], unroll: bool = False) -> list[TurnDetail]:
    """Links each report to its neighbours. `unroll` says how the input was read, for the `explain` command shown."""
    read: Counter[str] = Counter()
    by_id = {report.record.id: report for report in reports}
    latest = {(report.record.conversation, report.record.turn): report for report in by_id.values()}
    attempts: dict[tuple[str, int], list[TurnRecord]] = {}
    for report in by_id.values():
        attempts.setdefault((report.record.conversation, report.record.turn), []).append(report.record)
    details = []
    for report in by_id.values():
        record, layout = report.record, unpack(report.layout)
        owner = record.conversation
        previous = by_id.get(layout.after) if layout and layout.after else None
        if previous is None or previous.record.conversation != owner:
            previous = latest.get((owner, record.turn - 1))
        following = latest.get((owner, record.turn + 1))
        file = re.sub(r":\d+$", "", record.source or "FILE").replace("<stdin>", "-")
        read[file] += 1
        details.append(
            TurnDetail(
                record=record,
                layout=report.layout,
                previous=previous.record if previous else None,
                previous_layout=previous.layout if previous else None,
                following=following.record if following else None,
                cited={n: latest[owner, n].record.id for n in numbers_cited(record) if (owner, n) in latest},
                request=report.request_body,
                response=report.response_body,
                attempts=tuple(tries) if len(tries := attempts[owner, record.turn]) > 1 else (),
                previous_request=previous.request_body if previous else None,
                recorded_as=(file, *(["--unroll"] if unroll else []), "--turn", str(read[file])),
            )
        )
    return details
