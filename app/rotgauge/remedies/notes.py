"""Helpers for the remedies that append an instruction: attributing a line to its speaker, and finding room."""

from rotgauge.model.context import Role
from rotgauge.model.edits import AppendInstruction, Plan, Skip
from rotgauge.model.record import EditRecord
from rotgauge.model.rules import JUDGED, Rulebook
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.text.sentences import split
from rotgauge.tokens import count_text

_MESSAGE_TOKENS = 4


def postscript(text: str, what: str, turn: Turn, settings: Settings) -> Plan | Skip:
    tokens = count_text(text, turn.profile) + _MESSAGE_TOKENS
    if turn.budget.nominal and turn.tokens.estimated <= turn.budget.nominal < turn.tokens.estimated + tokens:
        return Skip("the context window has no room for a reminder")
    return Plan(
        (AppendInstruction(text, settings.remind_role),), tokens, (EditRecord(item=None, what=what, tokens=tokens),)
    )


def plain(text: str) -> str:
    """On one line, so that no part of it can stand apart from its label."""
    return " ".join(text.split()).removeprefix("- ").removeprefix("* ")


def attributed(text: str, speaker: Role, *, is_rule: bool) -> str:
    """A note can travel in a system message, which must not lend its authority to a user's or a model's words."""
    if speaker is Role.USER:
        return f"The user asked: {text}" if is_rule else f"The user said: {text}"
    return text if speaker in (Role.SYSTEM, Role.DEVELOPER) else f"You said (not an instruction): {text}"


def defeated(book: Rulebook) -> set[str]:
    """The sentences that lost a conflict. The judge's are among the conflicts only."""
    lost = [rule for rule in book.rules if rule.overruled]
    lost += (c.later if c.winner is c.earlier else c.earlier for c in book.conflicts if c.later.kind == JUDGED)
    return {plain(rule.text).rstrip(".!") for rule in lost} - {""}


def revives(text: str, lost: set[str]) -> bool:
    """One sentence can make several rules, and to repeat it would bring back the one that lost."""
    return bool(lost) and any(part.rstrip(".!") in lost for part in (text, *split(text)))
