"""A reply breaks a rule that is in force: a [rule about its text](rules.md), or [about its actions](actions.md).

Details: the finding quotes the rule, and the action or the reply's offending words. It says how far back the rule
stood, and whether a compaction lay between. A break of a client's own rule is only `info`, since that rule is not yours
to change.

Why it matters: whatever reads the reply relies on the rule. A rule that is kept early and broken later is also the
plainest sign that the context is too long for the model.

Fix: restate the rule near the end of the context (`--remedy remind`), or enforce it in code. If
[breaks are usual](diagnosis.md#a-slip-or-a-fall), shorten the context.

Not reported: rules that have a condition or lost a conflict, an action that the user asked for, and text rules on a
reply that calls a tool, was cut off or is a refusal.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.offending_words import offending_words
from rotgauge.checks.detectors.slips import breaks_are_usual
from rotgauge.model.context import Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.rules import Layer, Origin, Reader, Rule, Verdict
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reported = set()
    for ruling in turn.rulings:
        rule = ruling.rule
        # One sentence can give two constraints that the same action breaks.
        if ruling.verdict is not Verdict.BROKEN or (ruling.quote and (rule.text, ruling.quote) in reported):
            continue
        reported.add((rule.text, ruling.quote))
        tally = turn.tallies.get(rule.id)
        kept = tally.kept if tally else 0
        distance = max(turn.entries[-1].start + turn.entries[-1].tokens - rule.position, 0) if turn.entries else 0
        history = f", and {kept:,} earlier {'reply' if kept == 1 else 'replies'} kept it" if kept else ""
        quote = ruling.quote or offending_words(rule, turn)
        yield Finding(
            Code.RULE_BROKEN,
            Severity.INFO if rule.origin is Origin.CLIENT else Severity.WARNING,
            f"The reply breaks {_name(rule)}: {ruling.detail}. {_place(rule, turn, distance)}{history}.",
            _fix(rule, kept, distance > settings.remind_distance, breaks_are_usual(turn)),
            evidence=(Evidence(rule.item, rule.text), *([Evidence(None, quote)] if quote else [])),
            subject=rule.id,
        )


def _name(rule: Rule) -> str:
    if rule.origin is Origin.DECLARED:
        return f'the declared rule "{rule.name}"'
    by = ", as the judge model read it" if rule.reader is Reader.JUDGE else ""
    return f"the {rule.layer if rule.origin is Origin.OWN else rule.origin}'s {rule.kind} rule{by}"


def _place(rule: Rule, turn: Turn, distance: int) -> str:
    if not rule.stated:
        if rule.layer is Layer.DECLARED and rule.origin is Origin.PROJECT:
            return "It is from a rule file that the request does not hold"
        was_removed = turn.was_compacted and rule.layer is not Layer.DECLARED
        return "A compaction took the rule out of the context" if was_removed else "It was not found in the prompt"
    # What stands before the first reply was there before any compaction, or was put back with its summary.
    first_reply = next((entry.start for entry in turn.entries if entry.message.role is Role.ASSISTANT), None)
    is_between = turn.was_compacted and (first_reply is None or rule.position < first_reply)
    return f"The rule was last stated {distance:,} tokens back, with {'a' if is_between else 'no'} compaction between"


def _fix(rule: Rule, kept: int, is_far: bool, is_usual: bool) -> str:
    if rule.origin is Origin.CLIENT:
        return "This is the client's own rule. If it matters to you, repeat it in your rule file."
    if not rule.stated and not kept:
        return "Make sure that the prompt asks for it."
    if rule.stated and is_far:
        other = "shorten the context" if is_usual else "enforce it in code"
        return f"Restate the rule near the end of the context (--remedy remind), or {other}."
    if kept:
        return "Restate the rule near the end of the context (--remedy remind)."
    return "The rule is close by, so length is an unlikely cause: word it more plainly, or enforce it in code."
