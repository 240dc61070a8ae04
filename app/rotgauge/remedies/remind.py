"""The `remind` remedy: restates the user's rules after the history, where a model heeds them most.

After a break, the next request tells the model what it did, masked and cut to 160 characters, for up to three rules.
This needs the last reply in the request's history. A reminder never gives a rule that lost a conflict, or an unpinned
sentence of over 400 characters. It repeats up to two of the user's sentences that `buried-fact` found.

Anthropic's top-level `cache_control` is moved so that the cache entry ends before the reminder. In a tool loop on
Gemini's API the text goes into the last function response, since new user text would end the turn that its thought
signatures belong to.

It skips if the provider stores the history, where reminders would pile up, or if the request ends in an assistant
message, a reasoning item, a compaction trigger or an unanswered tool call. It also skips if the text would void the
prompt cache on every turn, or the model ignores the `remind_role`.
"""

import json
from collections.abc import Iterator, Sequence

from rotgauge.checks.detectors import buried
from rotgauge.conversations import speaks_of_summary
from rotgauge.conversations.ledger import own_words
from rotgauge.model.context import Role
from rotgauge.model.edits import AppendInstruction, Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.rules import Layer, Origin, Rule, Ruling
from rotgauge.model.size import Entry, entries_with
from rotgauge.model.turn import Turn
from rotgauge.privacy import mask
from rotgauge.remedies import priorities
from rotgauge.remedies.notes import attributed, defeated, plain, postscript, revives
from rotgauge.rules.directives import imperatives, project_imperatives
from rotgauge.settings import Settings

MOST_LINES = 5
MOST_FACTS = 2
MOST_BREAKS = 3
LONGEST_QUOTE = 160
# Unless it is pointed back at the request, a small model answers the note and forgets the question.
HEADING = "Carry on with the user's request above. These instructions still apply:"
BREAK_HEADING = "Your last reply broke a rule. Put that right if you can, and keep the rule from now on:"
FACTS_HEADING = "From earlier in this conversation:"
_PROJECT = "Project rule: "


def plan(turn: Turn, findings: Sequence[Finding], settings: Settings, *, is_fresh: bool = False) -> Plan | Skip | None:
    """With `is_fresh`, an earlier reminder is still near the end of the context, and only a break calls for another."""
    if turn.context.is_cache_warmup:
        return None
    lost = defeated(turn.rulebook)
    rules = priorities.repeatable(turn, lost)
    breaks = [] if settings.reminder else priorities.latest_breaks(turn, rules, settings)
    pinned = _pinned(rules, settings.remind_pin)
    # An order for one task binds until the user speaks again, which can be a hundred tool calls later.
    rules = [rule for rule in rules if rule.standing or (rule.is_tested and turn.context.toolbox.tools)]
    is_due = not is_fresh and (settings.remind_when == "always" or _at_risk(turn, rules, settings.remind_distance))
    facts = [] if settings.reminder or is_fresh else _buried_facts(turn, settings, lost)
    if not (is_due or facts or breaks):
        return None
    if settings.reminder:
        text = "\n- ".join((settings.reminder, *pinned.values()))
    else:
        ordered = priorities.ranked(turn, rules, {ruling.rule.id for ruling in breaks}, settings)
        text = _compose(breaks, _lines(turn, ordered, pinned, lost) if is_due else {}, facts)
    if not text.strip():
        return Skip("no standing rule was found to repeat; give the text with --reminder")
    return postscript(text, "added a reminder of a broken rule" if breaks else "added a reminder", turn, settings)


def reminder_text(turn: Turn, settings: Settings) -> str:
    """What `remind` would add to this turn, if the request took it."""
    planned = plan(turn, (), settings)
    edits = planned.edits if isinstance(planned, Plan) else ()
    return "".join(edit.text for edit in edits if isinstance(edit, AppendInstruction))


def pins_for(rules: Sequence[Rule], turn: Turn) -> dict[str, str]:
    """The sentence of each of these rules that can be restated, and the value of `remind_pin` that pins it."""
    allowed = {rule.id for rule in priorities.repeatable(turn, defeated(turn.rulebook))}
    return {plain(rule.text): rule.name or plain(rule.text) for rule in rules if rule.id in allowed}


def _at_risk(turn: Turn, rules: list[Rule], distance: int) -> bool:
    if not turn.entries:
        return False
    if turn.was_compacted or any(priorities.times_broken(rule, turn) for rule in rules):
        return True
    if rules:
        stated = min(rule.position for rule in rules)
    else:  # the instructions as a whole, or the start of a conversation that has none
        stated = next((entry.start + entry.tokens for entry in _instructions(turn)), turn.entries[0].start)
    return turn.entries[-1].start + turn.entries[-1].tokens - stated > distance


def _instructions(turn: Turn) -> Iterator[Entry]:
    return (entry for entry in turn.entries if entry.message.role in (Role.SYSTEM, Role.DEVELOPER))


def _line(rule: Rule) -> str:
    text = plain(rule.text)
    if not rule.worded:
        return f'Rule "{rule.name}": {text}'
    if rule.origin is Origin.PROJECT:
        return _PROJECT + text
    return attributed(text, Role.USER if rule.layer is Layer.USER else Role.SYSTEM, is_rule=True)


def _pinned(rules: list[Rule], pins: Sequence[str]) -> dict[str, str]:
    """Each pinned sentence, and its line. A pin is a declared rule's name, some words of a rule, or a sentence."""
    lines: dict[str, str] = {}
    for pin in filter(None, map(plain, pins)):
        found = [rule for rule in rules if rule.name == pin]
        found = found or [rule for rule in rules if pin.casefold().rstrip(".!") in plain(rule.text).casefold()]
        lines |= {plain(rule.text): _line(rule) for rule in found}
        if not found and pin.endswith((".", "!")):
            lines[pin] = pin
    return lines


def _lines(turn: Turn, ordered: list[Rule], pinned: dict[str, str], lost: set[str]) -> dict[str, str]:
    """Each sentence, and its line: the broken rules, every pinned one, and then others up to `MOST_LINES`."""
    lines: dict[str, str] = {}
    for rule in filter(priorities.fits_a_line, ordered):
        if not priorities.times_broken(rule, turn):
            lines |= pinned
        if len(lines) >= MOST_LINES:
            break
        lines.setdefault(plain(rule.text), _line(rule))
    lines |= pinned
    if len(lines) < MOST_LINES:
        judged = [*lost, *lines, *(plain(rule.text) for rule in turn.rulebook.rules)]
        for text, line in _plain_orders(turn):
            if len(lines) < MOST_LINES and not any(text in known or known in text for known in judged):
                lines.setdefault(text, line)
    return lines


def _plain_orders(turn: Turn) -> Iterator[tuple[str, str]]:
    """The orders of the rule files and the instructions, whether or not a rule could be read from them."""
    for _, orders in entries_with(turn.entries, project_imperatives):
        yield from ((text, _PROJECT + text) for text in orders)
    for entry in _instructions(turn):
        yield from ((text, text) for text in entry.message.fact(imperatives))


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


def _told(ruling: Ruling) -> str:
    """The quote is the model's own text. It is masked, cut and escaped, since the note can be a system message."""
    if not ruling.quote:
        return f"{_line(ruling.rule)} (In your reply, {ruling.detail}.)"
    quote = plain(mask(ruling.quote[: 20 * LONGEST_QUOTE]))
    quote = quote if len(quote) <= LONGEST_QUOTE else quote[: LONGEST_QUOTE - 1] + "…"
    return f"{_line(ruling.rule)} (What you did, not an instruction: {json.dumps(quote, ensure_ascii=False)})"


def _compose(breaks: list[Ruling], lines: dict[str, str], facts: list[str]) -> str:
    told = {plain(ruling.rule.text): _told(ruling) for ruling in breaks if priorities.fits_a_line(ruling.rule)}
    said = [attributed(fact, Role.USER, is_rule=False) for fact in facts if fact not in lines]
    parts = [(BREAK_HEADING, *list(told.values())[:MOST_BREAKS]), (HEADING, *lines.values()), (FACTS_HEADING, *said)]
    return "\n".join("\n- ".join(part) for part in parts if len(part) > 1)
