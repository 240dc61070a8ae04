"""Restates the critical rules after the history, where they weigh most."""

from collections.abc import Iterator, Sequence

from rotgauge.model.context import Role
from rotgauge.model.conversation import RuleTally
from rotgauge.model.edits import Plan, Postscript, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.rules import Layer, Rule
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn
from rotgauge.remedies.imperatives import LONGEST_LINE, imperatives
from rotgauge.settings import Settings
from rotgauge.tokens import count_text

MOST_LINES = 5
FEWEST_LINES = 3
HEADING = "Reminder: these instructions still apply. Follow them without mentioning this note."
_MESSAGE_TOKENS = 4
_AUTHORITY = {layer: rank for rank, layer in enumerate(Layer)}
_UNTESTED = RuleTally()


def plan(turn: Turn, findings: Sequence[Finding], settings: Settings) -> Plan | Skip | None:
    if turn.context.is_cache_warmup:
        return None
    rules = _ranked(turn)
    if settings.remind_when == "risk" and not _at_risk(turn, rules, settings.remind_distance):
        return None
    text = settings.reminder or _compose(turn, rules)
    if not text.strip():
        return Skip("no standing rule was found to repeat; give the text with --reminder")
    tokens = count_text(text, turn.profile) + _MESSAGE_TOKENS
    if turn.budget.nominal and turn.tokens.estimated <= turn.budget.nominal < turn.tokens.estimated + tokens:
        return Skip("the context window has no room for a reminder")
    return Plan((Postscript(text, settings.remind_role),), tokens)


def _ranked(turn: Turn) -> list[Rule]:
    """The most broken first, then by authority, then the tested, the stressed and the farthest."""
    # One sentence can make several rules, and to repeat it would revive the one that lost.
    lost = {rule.text for rule in turn.rulebook.rules if rule.overruled}
    rules = [r for r in turn.rulebook.rules if r.standing and r.layer is not Layer.TOOL and r.text not in lost]

    def rank(rule: Rule) -> tuple[int, int, bool, bool, int]:
        broken = turn.tallies.get(rule.id, _UNTESTED).broken
        return -broken, _AUTHORITY[rule.layer], not rule.is_tested, not rule.emphatic, rule.position

    return sorted(rules, key=rank)


def _at_risk(turn: Turn, rules: list[Rule], distance: int) -> bool:
    if not turn.entries:
        return False
    if turn.was_compacted or any(turn.tallies.get(rule.id, _UNTESTED).broken for rule in rules):
        return True
    if rules:
        stated = min(rule.position for rule in rules)
    else:  # the instructions as a whole, or the start of a conversation that has none
        stated = next((entry.start + entry.tokens for entry in _instructions(turn)), turn.entries[0].start)
    return turn.entries[-1].start + turn.entries[-1].tokens - stated > distance


def _instructions(turn: Turn) -> Iterator[Entry]:
    return (entry for entry in turn.entries if entry.message.role in (Role.SYSTEM, Role.DEVELOPER))


def _compose(turn: Turn, rules: list[Rule]) -> str:
    lines: dict[str, str] = {}
    for rule in rules:
        text = _plain(rule.text)
        if rule.worded and len(lines) < MOST_LINES and len(text) <= LONGEST_LINE:
            # The note can travel in a system message, which must not lend a user's words its authority.
            lines.setdefault(text, f"The user asked: {text}" if rule.layer is Layer.USER else text)
    if len(lines) < FEWEST_LINES:
        judged = [_plain(rule.text) for rule in turn.rulebook.rules]
        for text in (text for entry in _instructions(turn) for text in entry.message.fact(imperatives)):
            if len(lines) < FEWEST_LINES and not any(text in known or known in text for known in judged):
                lines.setdefault(text, text)
    return "\n- ".join((HEADING, *lines.values())) if lines else ""


def _plain(text: str) -> str:
    return " ".join(text.split()).removeprefix("- ").removeprefix("* ")
