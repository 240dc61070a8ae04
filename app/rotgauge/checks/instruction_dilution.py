"""A standing rule was last stated far back in the context.

It is `info` once the rule is a quarter of the usable budget back. It is a warning when a reply breaks a rule that the
same agent and model kept in a much shorter context, unless that is a [rare slip](diagnosis.md#a-slip-or-a-fall). Even a
short reminder ("remember the SOURCE line") resets the distance.

Why it matters: an instruction weighs less among 50,000 tokens than among 500.

Fix: restate the critical rules at the end of the context (`--remedy remind`), or shorten the context.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.slips import breaks_are_usual
from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.rules import Layer, Origin, Rule, Verdict
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3
_FIX = "Restate the critical rules at the end of the context (--remedy remind), or shorten the context."


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if not turn.rulebook.rules or not turn.entries:
        return
    end = turn.entries[-1].start + turn.entries[-1].tokens
    if faded := list(_faded(turn, end, settings)):
        rule, kept_at, where = faded[0]
        yield Finding(
            Code.INSTRUCTION_DILUTION,
            Severity.WARNING,
            f"A rule that was kept at {kept_at:,} tokens{where} is broken at {turn.tokens.estimated:,}. "
            f"It was last stated {end - rule.position:,} tokens back.",
            _FIX,
            tuple(Evidence(rule.item, rule.text) for rule, _, _ in faded[:_SHOWN]),
        )
        return
    horizon = end - turn.budget.usable * settings.checks.dilution_share
    if horizon <= 0:
        return
    far = [r for r in turn.rulebook.rules if r.position < horizon and r.standing and r.stated and not r.overruled]
    # One sentence can make several rules.
    sentences = {rule.text: rule for rule in far if rule.layer is not Layer.TOOL and rule.origin is not Origin.CLIENT}
    if sentences:
        shown = sorted(sentences.values(), key=lambda rule: (rule.conditional, not rule.emphatic))[:_SHOWN]
        distance = end - min(rule.position for rule in sentences.values())
        were = "was last stated" if len(sentences) == 1 else "were last stated up to"
        yield Finding(
            Code.INSTRUCTION_DILUTION,
            Severity.INFO,
            f"{counted(len(sentences), 'standing rule')} {were} {distance:,} tokens back, "
            f"which is {distance / turn.budget.usable:.0%} of the usable budget.",
            _FIX,
            tuple(Evidence(rule.item, rule.text) for rule in shown),
        )


def _faded(turn: Turn, end: int, settings: Settings) -> Iterator[tuple[Rule, int, str]]:
    """Each broken rule that length can explain, with the size at which it was kept, and where."""
    limits = settings.checks
    for ruling in turn.rulings if breaks_are_usual(turn) and not turn.partial else ():
        if ruling.verdict is not Verdict.BROKEN or ruling.rule.origin is Origin.CLIENT:
            continue
        rule = ruling.rule
        if rule.id in turn.muted_rules:
            continue
        distance = end - rule.position
        # A rule that a compaction removed is lost, not diluted. A declared one may be there in other words.
        is_gone = not rule.stated and rule.layer is not Layer.DECLARED
        # A prompt that says a thing twice at its start has not repeated it for this reply.
        is_repeated = rule.restated and distance <= min(settings.remind_distance, end // 2)
        if is_gone or is_repeated or distance < limits.dilution_min_distance:
            continue
        for tallies, where in ((turn.tallies, ""), (turn.pooled, " in another of this agent's conversations")):
            kept_at = tallies[rule.id].shortest_kept if rule.id in tallies else None
            if kept_at and turn.tokens.estimated >= kept_at * limits.dilution_growth:
                yield rule, kept_at, where
                break
