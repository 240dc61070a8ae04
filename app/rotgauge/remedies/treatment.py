"""The list of remedies, and running those that are on."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from rotgauge.model.edits import Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.record import Outcome, Remedy, RemedyRecord
from rotgauge.model.turn import Turn
from rotgauge.remedies import remind
from rotgauge.settings import Settings
from rotgauge.wire import apply_edits

REMEDIES: dict[Remedy, Callable[[Turn, Sequence[Finding], Settings], Plan | Skip | None]] = {
    Remedy.REMIND: remind.plan,
}
"""In the order in which they edit. Each gives None on a turn that does not call for it."""


class Treatment(Struct, frozen=True):
    body: bytes | None = None
    """The edited request; None if the client's goes on unchanged."""
    records: tuple[RemedyRecord, ...] = ()


def treat(turn: Turn, findings: Sequence[Finding], settings: Settings, body: bytes) -> Treatment:
    edited: bytes | None = None
    records = []
    for name, remedy in REMEDIES.items():
        plan = remedy(turn, findings, settings) if name in settings.remedy else None
        if isinstance(plan, Plan):
            outcome = apply_edits(turn, edited or body, plan.edits)
            if isinstance(outcome, Skip):
                plan = outcome
            else:
                edited = outcome
                records.append(RemedyRecord(name=name, outcome=Outcome.APPLIED, tokens=plan.tokens))
        if isinstance(plan, Skip):
            records.append(RemedyRecord(name=name, outcome=Outcome.SKIPPED, reason=plan.reason))
    return Treatment(edited, tuple(records))
