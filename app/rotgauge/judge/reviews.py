"""Has the judge test a reply or a summary by its meaning. A fault counts only if its quotes are really there.

The result is findings and never verdicts, so the choice of what is reviewed cannot bias an adherence curve.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from rotgauge import privacy
from rotgauge.checks import decision_reversed
from rotgauge.judge import transcript
from rotgauge.judge.answers import locate, overlap
from rotgauge.judge.client import Judge
from rotgauge.judge.prompts import Prompt, clipped, tagged
from rotgauge.judge.sections import rule_file, standing_passages
from rotgauge.judge.transcript import Line
from rotgauge.model.compaction import Manner
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.ledger import Ledger
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

MOST_FAULTS = 5
_LONGEST_INSTRUCTIONS = 24_000
_LONGEST_REPLY = 8000
_LONGEST_SUMMARY = 24_000
_PEOPLE = ("user", "assistant")
_AUTHORS = ("system", "developer")
_RESTATE = "Restate it near the end of the context (--remedy {}), or shorten the context."
_FAULTS = {
    "policy": (Code.RULE_BROKEN, "the reply breaks a rule of the instructions", _RESTATE.format("remind")),
    "constraint": (Code.RULE_BROKEN, "the reply goes against what the user said", _RESTATE.format("ledger")),
    "reversed": (Code.DECISION_REVERSED, decision_reversed.MESSAGE, decision_reversed.FIX),
    "stale": (
        Code.STALE_REPLY,
        "the reply answers an earlier question, and not the latest",
        "Check that the newest input reaches the model, and shorten the history.",
    ),
    "lost": (
        Code.COMPACTION_LOSS,
        "the summary lost something that still matters",
        "Say it again, and have the agent keep rules and decisions word for word when it compacts.",
    ),
    "revived": (
        Code.COMPACTION_LOSS,
        "the summary brought back something that had been withdrawn",
        "Say again what holds now, and have the summary give only the latest state of each decision.",
    ),
}
_SOURCES = {"policy": _AUTHORS, "constraint": ("user",), "reversed": _PEOPLE, "stale": ("user",)}
"""Whose words each fault of a reply must rest on. A tool result is never one, so it cannot plant a rule."""
REPLY_CODES = frozenset(_FAULTS[kind][0] for kind in _SOURCES)


def is_final(reply: Reply | None) -> bool:
    """It is a whole answer to the user, and not a step of a tool loop."""
    return reply is not None and reply.stop is Stop.END and bool(reply.text.strip())


def has_new_summary(turn: Turn) -> bool:
    compaction = turn.compaction
    return compaction is not None and compaction.manner is Manner.SUMMARY and compaction.entry is not None


def review_reply(
    judge: Judge, turn: Turn, reply: Reply, secrets: Sequence[str], settings: Settings
) -> list[Finding] | None:
    """Blocks until the judge answers. None if it does not."""
    instructions = [Line("system", privacy.mask(text, secrets), item) for item, text in _instructions(turn, settings)]
    lines = transcript.lines_of(turn.entries, secrets)
    notes = transcript.noted(turn.ledger.notes, [*instructions, *lines])
    said = clipped(privacy.mask(reply.text.strip(), secrets), _LONGEST_REPLY)
    material = tagged(
        instructions=clipped("\n\n".join(line.text for line in instructions), _LONGEST_INSTRUCTIONS),
        earlier=transcript.written(notes),
        conversation=transcript.written(lines),
        reply=said,
    )
    items = judge.ask(Prompt("reply", material), turn.conversation)
    if items is None:
        return None
    latest = next((line for line in reversed(lines) if line.speaker == "user"), None)
    findings = []
    for kind, item in _faults(items, tuple(_SOURCES)):
        sources = [own for own in (*instructions, *notes, *lines) if own.speaker in _SOURCES[kind]]
        source = _quoted(item.get("source"), [own for own in sources if kind != "stale" or own is not latest])
        if source and (words := _quoted(item.get("reply"), [Line("assistant", said)])):
            findings.append(_finding(kind, source, words))
    return findings


def review_summary(judge: Judge, turn: Turn, before: Ledger, secrets: Sequence[str]) -> list[Finding] | None:
    """Compares this turn's new summary with the ledger as it was before. Blocks, and gives None with no answer."""
    if turn.compaction is None or turn.compaction.entry is None:
        return []
    entry = turn.entries[turn.compaction.entry]
    summary = Line("summary", clipped(privacy.mask(entry.message.text, secrets), _LONGEST_SUMMARY), entry.item)
    lines = transcript.lines_of([own for own in turn.entries if own is not entry], secrets)
    held = [note for note in before.notes if note.lost_at is None and note.speaker in _PEOPLE]
    if not (notes := transcript.noted(sorted(held, key=lambda note: note.turn), lines)):
        return []
    material = tagged(earlier=transcript.written(notes), summary=summary.text, conversation=transcript.written(lines))
    items = judge.ask(Prompt("summary", material), turn.conversation)
    if items is None:
        return None
    findings = []
    for kind, item in _faults(items, ("lost", "revived")):
        source = _quoted(item.get("source"), notes)
        if source and kind == "lost" and not _quoted(source.quote, [summary, *lines]):
            findings.append(_finding(kind, source, summary.evidence(summary.text)))
        elif source and kind == "revived" and (words := _quoted(item.get("summary"), [summary])):
            findings.append(_finding(kind, source, words))
    return findings


def unreported(found: Sequence[Finding], known: Sequence[Finding], settings: Settings) -> tuple[Finding, ...]:
    """The judge's findings whose code is not disabled, and that no check has made on this turn."""
    new: list[Finding] = []
    for finding in found:
        quote = " ".join((finding.evidence[0].quote or "").split())
        same = [own for own in (*known, *new) if own.code is finding.code and own.severity is not Severity.INFO]
        quotes = (" ".join(evidence.quote.split()) for own in same for evidence in own.evidence if evidence.quote)
        is_known = bool(same) and (finding.code is Code.STALE_REPLY or any(overlap(quote, own) for own in quotes))
        if not is_known and finding.code not in settings.disable:
            new.append(finding)
    return tuple(new)


def _instructions(turn: Turn, settings: Settings) -> list[tuple[int | None, str]]:
    """Each distinct prompt and rule file, with its item."""
    texts: dict[str, int | None] = {rule_file(file).strip(): None for file in settings.rule_files}
    for entry, passages in entries_with(turn.entries, standing_passages):
        texts |= {passage.text.strip(): entry.item for passage in passages}
    return [(item, text) for text, item in texts.items()]


def _faults(items: Sequence[Any], kinds: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    listed = [item for item in items if isinstance(item, dict) and item.get("kind") in kinds]
    return ((item["kind"], item) for item in listed[:MOST_FAULTS])


def _quoted(quote: object, lines: Sequence[Line]) -> Evidence | None:
    if found := locate(quote, [line.text for line in lines]):
        return lines[found.source].evidence(found.text)
    # A short answer, such as "Blue.", is one word and yet the whole message.
    whole = (line for line in lines if isinstance(quote, str) and line.text.rstrip(".!") == quote.rstrip(".!"))
    return next((line.evidence(line.text) for line in whole), None)


def _finding(kind: str, source: Evidence, words: Evidence) -> Finding:
    code, message, fix = _FAULTS[kind]
    return Finding(code, Severity.WARNING, f"The judge model finds that {message}.", fix, (source, words), judged=True)
