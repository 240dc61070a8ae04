"""The history shrank: the client or the provider summarised it, dropped old messages, or masked old results.

Why it matters: from here on the model knows only what was kept. If its work gets worse at this turn, look here first.

Fix: keep standing rules and decisions in the system prompt, or have the summary carry them word for word.

Not reported: a branch, a subagent, a hand-off, or an agent that sends no history or drops only its oldest images.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.compaction import Compaction, Manner
from rotgauge.model.context import Kind, Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.hashing import combine
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_FIXES = {
    Manner.SUMMARY: "Have the summary carry standing rules and decisions word for word.",
    Manner.WINDOW: "Pin the instructions, the task and the user's standing rules outside the window.",
    Manner.MASKED: "Have the agent note what it needs from a result before that is masked.",
    Manner.PROVIDER: "Keep standing rules and decisions in the system prompt, which the provider does not compact.",
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    compaction, previous = turn.compaction, turn.previous
    if compaction is None:
        return
    message = _what_happened(compaction)
    if previous and previous.estimated > turn.tokens.estimated:
        message += f" The context went from {previous.estimated:,} tokens to {turn.tokens.estimated:,}."
    evidence: tuple[Evidence, ...] = ()
    resent = False
    if compaction.entry is not None:
        resent = any(later.message.role is Role.ASSISTANT for later in turn.entries[compaction.entry + 1 :])
        entry = turn.entries[compaction.entry]
        texts = (block.text for block in entry.message.blocks if block.text and block.kind is not Kind.REASONING)
        evidence = (Evidence(entry.item, next(texts, None)),)
    yield Finding(
        Code.HISTORY_COMPACTED,
        Severity.INFO,
        message,
        _FIXES[compaction.manner],
        evidence,
        subject=compaction.since,
        # A request that is sent again goes on from the same turn, and is the same event.
        truncations=(Truncation(TruncationKind.HISTORY, combine("history", previous and previous.turn_id), resent),),
    )


def _what_happened(compaction: Compaction) -> str:
    gone = counted(compaction.messages, "earlier message") if compaction.messages else "the earlier history"
    match compaction.manner:
        case Manner.SUMMARY:
            whose = f", with the marker of {compaction.client}," if compaction.client else ""
            return f"A summary{whose} replaced {gone}."
        case Manner.WINDOW:
            return f"The agent dropped {gone}, with no summary."
        case Manner.MASKED:
            return f"The agent masked or shortened {counted(compaction.messages, 'earlier result')}."
        case Manner.PROVIDER:
            return "The provider compacted the history."
