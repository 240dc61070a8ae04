"""Keeps a finding's fix from naming a remedy that is on already, or that cannot act on the request."""

from collections.abc import Sequence

from msgspec import structs

from rotgauge.model.advice import with_flags
from rotgauge.model.findings import Finding
from rotgauge.model.record import Capture, Remedy, RemedyOutcome, RemedyRecord
from rotgauge.model.rules import Origin, Verdict
from rotgauge.model.turn import Turn
from rotgauge.remedies.remind import pins_for, reminder_text
from rotgauge.settings import Settings

_KEEP = "--signed-edits keep"


def fitted(finding: Finding, turn: Turn, settings: Settings, records: Sequence[RemedyRecord]) -> Finding:
    fix = finding.fix
    for remedy in Remedy if "--remedy" in fix else ():
        if f"--remedy {remedy}" in fix:
            fix = with_flags(fix, remedy, flags_for(remedy, turn, settings, records))
    return finding if fix == finding.fix else structs.replace(finding, fix=fix)


def flags_for(remedy: Remedy, turn: Turn, settings: Settings, records: Sequence[RemedyRecord]) -> str | None:
    """The flags that would make the remedy help on this turn: empty if none would, None if `remind` did all it can."""
    needs_keep = turn.profile.signs_prefix and settings.signed_edits != "keep" and remedy is not Remedy.ENFORCE_FORMAT
    stores_text = needs_keep or remedy in (Remedy.TRIM, Remedy.LEDGER)
    needs_history = remedy in (Remedy.REMIND, Remedy.LEDGER, Remedy.CAP_IMAGES)
    if (stores_text and settings.capture is Capture.METRICS) or (needs_history and turn.context.is_continuation):
        return ""
    broken = [r.rule for r in turn.rulings if r.verdict is Verdict.BROKEN and r.rule.origin is not Origin.CLIENT]
    pins = pins_for(broken, turn) if broken and remedy is Remedy.REMIND else None
    outcome = next((record.outcome for record in records if record.name is remedy), None)
    if pins == {} or (outcome is RemedyOutcome.SKIPPED and not needs_keep):
        return ""
    if remedy not in settings.live:
        return f"--remedy {remedy} {_KEEP}" if needs_keep else f"--remedy {remedy}"
    if needs_keep:
        return _KEEP
    if remedy is not Remedy.REMIND or outcome is RemedyOutcome.HELD_OUT:
        return ""
    if pins:
        given = reminder_text(turn, settings.model_copy(update={"remind_when": "always"}))
        if any(text not in given for text in pins):
            return "pin it with --remind-pin"
    return None if outcome else "lower --remind-distance"
