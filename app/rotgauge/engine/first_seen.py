"""Works out which of a turn's findings are new, and on which turn each of the others was first reported."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.model.conversation import Conversation
from rotgauge.model.findings import Code, Finding, TruncationKind
from rotgauge.model.hashing import combine

_REMEMBERED = 500
"""How many earlier findings a conversation remembers. Those of the current turn are kept as well."""


class FirstSeen(Struct, frozen=True):
    """When each finding began, the truncations to count now, and the conversation's updated memory of both."""

    since: tuple[int, ...]
    """For each finding, the turn on which it first showed."""
    events: tuple[TruncationKind, ...]
    occurrences: dict[int, int]
    truncations: tuple[int, ...]


def first_seen(
    findings: Sequence[Finding], number: int, conversation: Conversation, repeated: Sequence[str], after_outage: bool
) -> FirstSeen:
    """`repeated`: the codes that a failed attempt at this turn reported.

    `after_outage`: a replica whose counts are not in the store may have had the turns before, so what they held is old.
    """
    if not findings:
        return FirstSeen((), (), conversation.occurrences, conversation.truncations)
    keys = [_key(finding) for finding in findings]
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
                fresh = event.key not in counted and event.key not in cut and not (after_outage and event.resent)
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


def repeated_codes(findings: Sequence[Finding], before: Conversation) -> frozenset[Code]:
    """The codes that a failed attempt at this turn already reported.

    A failure is not among them when it changes, as when the third in a row makes it a warning.
    """
    codes = frozenset(map(Code, before.last.codes))
    is_changed = any(f.code is Code.REQUEST_FAILED and _key(f) not in before.occurrences for f in findings)
    return codes - {Code.REQUEST_FAILED} if is_changed else codes


def _key(finding: Finding) -> int:
    return combine(finding.code, finding.severity, finding.subject)
