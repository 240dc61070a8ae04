"""The `remind` remedy: restates the most important rules after the history, where a model heeds them most."""

from collections.abc import Iterator, Sequence

from rotgauge.checks.detectors import buried
from rotgauge.conversations import speaks_of_summary
from rotgauge.conversations.ledger import own_words
from rotgauge.model.context import Role
from rotgauge.model.conversation import RuleTally
from rotgauge.model.edits import Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.rules import Layer, Rule
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn
from rotgauge.remedies.notes import attributed, defeated, plain, postscript, revives
from rotgauge.rules.directives import LONGEST_LINE, imperatives
from rotgauge.settings import Settings

MOST_LINES = 5
FEWEST_LINES = 3
MOST_FACTS = 2
# Unless it is pointed back at the request, a small model answers the note and forgets the question.
HEADING = "Carry on with the user's request above. These instructions still apply:"
FACTS_HEADING = "From earlier in this conversation:"
_AUTHORITY = {layer: rank for rank, layer in enumerate(Layer)}
_UNTESTED = RuleTally()


def plan(turn: Turn, findings: Sequence[Finding], settings: Settings) -> Plan | Skip | None:
    if turn.context.is_cache_warmup:
        return None
    lost = defeated(turn.rulebook)
    rules = _ranked(turn, lost)
    is_due = settings.remind_when == "always" or _at_risk(turn, rules, settings.remind_distance)
    facts = [] if settings.reminder else _buried_facts(turn, settings, lost)
    if not (is_due or facts):
        return None
    text = settings.reminder or _compose(_lines(turn, rules, lost) if is_due else {}, facts)
    if not text.strip():
        return Skip("no standing rule was found to repeat; give the text with --reminder")
    return postscript(text, "added a reminder", turn, settings)


def _ranked(turn: Turn, lost: set[str]) -> list[Rule]:
    """The most broken first, then the stressed, then by authority, then the tested and the farthest."""
    rules = [rule for rule in turn.rulebook.rules if rule.standing and rule.layer is not Layer.TOOL]
    if lost:
        rules = [rule for rule in rules if not revives(plain(rule.text), lost)]

    def rank(rule: Rule) -> tuple[int, bool, int, bool, int]:
        broken = turn.tallies.get(rule.id, _UNTESTED).broken
        return -broken, not rule.emphatic, _AUTHORITY[rule.layer], not rule.is_tested, rule.position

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


def _lines(turn: Turn, rules: list[Rule], lost: set[str]) -> dict[str, str]:
    """Each sentence, and its line."""
    lines: dict[str, str] = {}
    for rule in rules:
        if len(lines) == MOST_LINES:
            break
        text = plain(rule.text)
        if rule.worded and len(text) <= LONGEST_LINE:
            speaker = Role.USER if rule.layer is Layer.USER else Role.SYSTEM
            lines.setdefault(text, attributed(text, speaker, is_rule=True))
    if len(lines) < FEWEST_LINES:
        judged = [*lost, *(plain(rule.text) for rule in turn.rulebook.rules)]
        for text in (text for entry in _instructions(turn) for text in entry.message.fact(imperatives)):
            if len(lines) < FEWEST_LINES and not any(text in known or known in text for known in judged):
                lines.setdefault(text, text)
    return lines


def _buried_facts(turn: Turn, settings: Settings, lost: set[str]) -> list[str]:
    """The user's own sentences that the latest question needs, and that stand only in the middle of the context."""
    limits = settings.checks
    if turn.partial or turn.tokens.estimated < limits.buried_min_tokens:
        return []
    facts: dict[str, None] = {}
    for fact in buried(turn.entries, limits.buried_middle, limits.buried_max_mentions):
        if fact.said_by_user and fact.item is not None:
            # A client's notes and summaries travel under the user's role, and can hold a tool's output.
            message = turn.context.messages[fact.item]
            is_summary = turn.was_compacted and message.fact(speaks_of_summary)
            if not is_summary and fact.sentence in own_words(message) and not revives(plain(fact.sentence), lost):
                facts[plain(fact.sentence)] = None
    return list(facts)[:MOST_FACTS]


def _compose(lines: dict[str, str], facts: list[str]) -> str:
    said = [attributed(fact, Role.USER, is_rule=False) for fact in facts if fact not in lines]
    parts = [(HEADING, *lines.values()), (FACTS_HEADING, *said)]
    return "\n".join("\n- ".join(part) for part in parts if len(part) > 1)
