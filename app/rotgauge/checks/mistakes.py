"""Turns the faults that `conversations.assembly` found into findings. Five checks share it."""

from collections.abc import Iterator, Mapping

from rotgauge.checks.wording import counted
from rotgauge.model.assembly import Fault, Mistake
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.hashing import combine
from rotgauge.model.turn import Turn

Wordings = Mapping[Mistake, tuple[str, str]]
"""A message and a fix for each mistake. They may use `{n}`, `{messages}`, `{documents}`, `{images}` and `{before}`."""


def report(turn: Turn, code: Code, wordings: Wordings, kind: TruncationKind | None = None) -> Iterator[Finding]:
    """A finding for each of the turn's faults that `wordings` lists. With `kind`, a warning counts as a truncation."""
    for fault in turn.faults:
        if fault.mistake not in wordings:
            continue
        values = {f"{noun}s": counted(fault.count, noun) for noun in ("message", "document", "image")}
        values |= {"n": str(fault.count), "before": str(turn.previous.number if turn.previous else 0)}
        message, fix = (text.format_map(values) for text in wordings[fault.mistake])
        # A retry has the number of the attempt that failed, and so counts once.
        truncations = (Truncation(kind, combine(fault.mistake, turn.number)),) if kind and fault.harmful else ()
        yield Finding(
            code,
            Severity.WARNING if fault.harmful else Severity.INFO,
            message,
            fix,
            _evidence(turn, fault),
            subject=combine(fault.mistake, fault.subject),
            truncations=truncations,
        )


def _evidence(turn: Turn, fault: Fault) -> tuple[Evidence, ...]:
    if fault.entry is None:
        return ()
    entry = turn.entries[fault.entry]
    texts = (block.text[:1000] for block in entry.message.blocks if block.text.strip())
    return (Evidence(entry.item, fault.quote or entry.message.text[:1000] or next(texts, None)),)
