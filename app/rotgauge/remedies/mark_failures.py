"""The `mark-failures` remedy: puts a line that says it failed before a failed result that reads like a success."""

from collections.abc import Sequence

from rotgauge.checks.detectors import failures
from rotgauge.model.edits import Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.originals import FAILURE_LEAD, MarkResult
from rotgauge.model.record import EditRecord
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.tokens import count_text


def plan(turn: Turn, findings: Sequence[Finding], settings: Settings) -> Plan | Skip | None:
    edits = [
        MarkResult(entry.item, failure.block, _line(failure.reason))
        for entry, failed in entries_with(turn.entries, failures)
        for failure in failed
        if entry.item is not None and not failure.marked and not entry.message.blocks[failure.block].hosted
    ]
    if not edits:
        return None
    sizes = {line: count_text(f"{line}\n", turn.profile) for line in {edit.line for edit in edits}}
    changes = tuple(
        EditRecord(item=edit.item, what="marked a failed result", tokens=sizes[edit.line]) for edit in edits
    )
    return Plan(tuple(edits), sum(change.tokens for change in changes), changes)


def _line(reason: str) -> str:
    """A reason holds no text from the result, which must not gain the authority of a user's message."""
    return f"{FAILURE_LEAD}it failed with {reason}. Do not take what follows for a success.]"
