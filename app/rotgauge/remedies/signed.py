"""Fits the remedies' plans to a model that signs its history, where every edit stays for good.

- `remind` waits until its last reminder is over `remind_distance` tokens and three replies back, even with
  `remind_when = "always"`. A break is still told at once.
- `ledger` gives each line once.
- `trim` and `mark-failures` edit only the results that no reply was signed over yet.
"""

from msgspec import structs

from rotgauge.model.context import Role
from rotgauge.model.edits import AppendInstruction, DropImages, JsonOutput, Plan, Skip
from rotgauge.model.originals import MarkResult, ReplaceResult
from rotgauge.model.record import Remedy
from rotgauge.model.signed import KeptEdit, SignedHistory
from rotgauge.model.turn import Turn
from rotgauge.remedies.remind import HEADING
from rotgauge.settings import Settings

FEWEST_REPLIES = 3
"""Between two reminders. A model may take a note after every tool result for a prompt injection."""


def has_fresh_reminder(turn: Turn, signed: SignedHistory, settings: Settings) -> bool:
    """Whether the last full reminder is within `remind_distance` tokens or `FEWEST_REPLIES` replies of the end."""
    given = [e.item for e in signed.edits if e.remedy is Remedy.REMIND and (settings.reminder or HEADING) in e.note]
    if not given:
        return False
    later = turn.entries[len(turn.entries) - len(turn.context.messages) + max(given) + 1 :]
    roles = [entry.message.role for entry in later]
    replies = sum(role is Role.ASSISTANT is not before for before, role in zip([None, *roles], roles, strict=False))
    # What trim took out does not stand between the reminder and the end.
    distance = sum(entry.tokens for entry in later) + sum(e.tokens for e in signed.edits if e.item > max(given))
    return replies < FEWEST_REPLIES or distance <= settings.remind_distance


def new_part(name: Remedy, plan: Plan | Skip | None, signed: SignedHistory) -> Plan | Skip | None:
    """The plan without what earlier requests did, and without edits to messages that a reply was signed over.

    Only `cap-images` may edit those, since the provider would refuse the request otherwise.
    """
    if not isinstance(plan, Plan) or name is Remedy.ENFORCE_FORMAT:
        return plan
    if signed.open_from is None:
        return Skip("the request ends in the assistant's own signed turn, which the model is to continue")
    if name is Remedy.CAP_IMAGES:
        done: dict[int | None, int] = {}
        for edit in signed.edits:
            done[edit.item] = done.get(edit.item, 0) + (edit.tokens if edit.remedy is name else 0)
        changes = [structs.replace(change, tokens=change.tokens - done.get(change.item, 0)) for change in plan.changes]
        changes = [change for change in changes if change.tokens or not done.get(change.item)]
    elif name in (Remedy.TRIM, Remedy.MARK_FAILURES):
        changes = [change for change in plan.changes if change.item is not None and change.item >= signed.open_from]
    else:
        return plan
    items = {change.item for change in changes}
    edits = tuple(e for e in plan.edits if isinstance(e, DropImages | MarkResult | ReplaceResult) and e.item in items)
    return Plan(edits, sum(change.tokens for change in changes), tuple(changes)) if edits else None


def lines_given(signed: SignedHistory) -> set[str]:
    """The lines of the notes that the history already holds."""
    return {line.removeprefix("- ") for edit in signed.edits for line in edit.note.split("\n")}


def kept_edits(name: Remedy, plan: Plan | Skip, turn: Turn) -> list[KeptEdit]:
    """The plan's edits to messages. An output format is a parameter, which no signature covers."""
    if isinstance(plan, Skip) or all(isinstance(edit, JsonOutput) for edit in plan.edits):
        return []
    note = "\n".join(edit.text for edit in plan.edits if isinstance(edit, AppendInstruction))
    last = len(turn.context.messages) - 1
    return [KeptEdit(name, last if own.item is None else own.item, own.tokens, note) for own in plan.changes]
