"""The latest question names something that appears only in the middle of a long context.

That can be an id, a code or file name, a proper name, or a phrase in quotation marks.

Why it matters: models recall the start and the end of a context better than its middle.

Fix: repeat the fact beside the question, or fetch it again.

Not reported: a term that is mentioned often, or near either end of the context.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors import buried, word_table
from rotgauge.model.context import Context
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import digest
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3
_HIDDEN = 0.25
"""Overhead above this share of the context is more than the framing of its messages."""


def prepare(context: Context) -> None:
    for message in context.messages:
        message.fact(word_table)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    limits, total = settings.checks, turn.tokens.estimated
    if turn.partial or total < limits.buried_min_tokens:
        return
    # A hidden prompt comes before all the messages, and so moves each of them towards the end.
    hidden = turn.tokens.overhead / total if turn.tokens.overhead > total * _HIDDEN else 0.0
    facts = buried(turn.entries, limits.buried_middle, limits.buried_max_mentions)
    last = (1 + limits.buried_middle) / 2
    if found := [fact for fact in facts if not hidden or hidden + fact.share * (1 - hidden) <= last]:
        share = hidden + found[0].share * (1 - hidden)
        terms = "a term that stands" if len(found) == 1 else f"{len(found)} terms that stand"
        yield Finding(
            Code.BURIED_FACT,
            Severity.INFO,
            f"The question names {terms} only in the middle of the context, "
            f"{share:.0%} of the way through {total:,} tokens.",
            "Repeat the fact beside the question, or fetch it again.",
            tuple(Evidence(fact.item, fact.sentence) for fact in found[:_SHOWN]),
            subject=digest(found[0].term),
        )
