"""A reply breaks a [rule](rules.md) that is in force.

Why it matters: whatever reads the reply relies on the rule. A rule that is kept early and broken later is also the
plainest sign that the context is too long for the model.

Fix: restate the rule near the end of the context (`--remedy remind`), or shorten the context.

Not reported: rules that have a condition or lost a conflict, and text rules on a reply that calls a tool, was cut off
or is a refusal.
"""

from collections.abc import Iterator

from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    for ruling in turn.rulings:
        if ruling.verdict is not Verdict.BROKEN:
            continue
        rule = ruling.rule
        tally = turn.tallies.get(rule.id)
        kept = tally.kept if tally else 0
        distance = max(turn.entries[-1].start + turn.entries[-1].tokens - rule.position, 0) if turn.entries else 0
        history = f", and {kept:,} earlier {'reply' if kept == 1 else 'replies'} kept it" if kept else ""
        if not rule.stated and not kept:
            fix = "Make sure that the prompt asks for it."
        elif rule.stated and distance > settings.remind_distance:
            fix = "Restate the rule near the end of the context (--remedy remind), or shorten the context."
        elif kept:
            fix = "Restate the rule near the end of the context (--remedy remind)."
        else:
            fix = "The rule is close by, so length is an unlikely cause: word it more plainly, or enforce it in code."
        is_declared = rule.layer is Layer.DECLARED
        which = f'the declared rule "{rule.name}"' if is_declared else f"the {rule.layer}'s {rule.kind} rule"
        where = (
            f"The rule was last stated {distance:,} tokens back" if rule.stated else "It was not found in the prompt"
        )
        yield Finding(
            Code.RULE_BROKEN,
            Severity.WARNING,
            f"The reply breaks {which}: {ruling.detail}. {where}{history}.",
            fix,
            evidence=(Evidence(rule.item, rule.text),),
            subject=rule.id,
        )
