"""Tells what a turn shows for the first time from what its conversation has already reported."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.model.conversation import Conversation
from rotgauge.model.findings import Finding, TruncationKind
from rotgauge.model.hashing import combine

_REMEMBERED = 500
"""Beside what the turn itself shows, which is never forgotten."""


class FirstSeen(Struct, frozen=True):
    since: tuple[int, ...]
    """For each finding, the turn on which it first showed."""
    events: tuple[TruncationKind, ...]
    occurrences: dict[int, int]
    truncations: tuple[int, ...]


def novelty(findings: Sequence[Finding], number: int, conversation: Conversation, repeated: Sequence[str]) -> FirstSeen:
    """`repeated`: the codes that a failed attempt at this turn reported."""
    if not findings:
        return FirstSeen((), (), conversation.occurrences, conversation.truncations)
    keys = [combine(finding.code, finding.severity, finding.subject) for finding in findings]
    shown = {key: conversation.occurrences.get(key, number) for key in keys}
    earlier = [item for item in conversation.occurrences.items() if item[0] not in shown]

    counted = set(conversation.truncations)
    cut: dict[int, None] = {}
    events = []
    for finding in findings:
        for event in finding.truncations:
            if event.key is None:
                fresh = finding.code not in repeated
            else:
                fresh = event.key not in counted and event.key not in cut
                cut[event.key] = None
            if fresh:
                events.append(event.kind)
    past = [key for key in conversation.truncations if key not in cut]
    return FirstSeen(
        since=tuple(shown[key] for key in keys),
        events=tuple(events),
        occurrences=dict(earlier[-_REMEMBERED:]) | shown,
        truncations=(*past[-_REMEMBERED:], *cut),
    )
