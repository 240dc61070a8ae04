"""A compaction removed a standing rule, a decision, an id or the user's own words, and nothing left says it.

Details: the finding quotes what was lost from the conversation's [ledger](context.md#the-ledger). When a sliding window
drops a user's short messages, they are quoted in any language, apart from courtesies and plain questions. Every window
does that, so it is only `info` unless a rule or a decision is among them.

Why it matters: the model cannot follow what it no longer sees, and nobody tells the user that it is gone.

Fix: say it again, as `--remedy ledger` does, and have the summary carry rules and decisions word for word.

Not reported: what the summary keeps in other words, what a later decision replaced, tool output, or a loss inside an
encrypted summary.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.compaction import Manner
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import combine
from rotgauge.model.ledger import Note, Topic
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 8
_ORDER = (Topic.RULE, Topic.DECISION, Topic.ID, Topic.STATEMENT)
_WEIGHTY = (Topic.RULE, Topic.DECISION)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if turn.compaction is None:
        return
    # One sentence can be both a rule and a decision, or hold two ids.
    sentences: dict[object, Note] = {}
    lost = (note for note in turn.ledger.missing if note.lost_at == turn.number)
    for note in sorted(lost, key=lambda note: (_ORDER.index(note.topic), note.turn)):
        sentences.setdefault(note.text.rstrip(".!") if note.text else note, note)
    notes = list(sentences.values())
    if not notes:
        return
    named = [f"the {note.speaker}'s {note.topic} from turn {note.turn}" for note in notes[:_SHOWN]]
    if len(notes) > _SHOWN:
        named.append(counted(len(notes) - _SHOWN, "other"))
    listed = named[0] if len(named) == 1 else f"{', '.join(named[:-1])} and {named[-1]}"
    weighty = [(note.turn, note.values, note.about) for note in notes if note.topic in _WEIGHTY]
    evidence = tuple(Evidence(None, _quote(note), note.turn) for note in notes[:_SHOWN])
    if weighty or turn.compaction.manner is not Manner.WINDOW:
        severity, message = Severity.WARNING, f"The compaction lost {listed}."
        fix = "Say it again, and have the agent keep rules and decisions word for word when it compacts."
    else:
        first, last = min(note.turn for note in notes), max(note.turn for note in notes)
        when = f"on turn {first:,}" if first == last else f"on turns {first:,} to {last:,}"
        severity, message = Severity.INFO, f"The window dropped what the user said {when}, with no summary."
        fix = "If these words still matter, keep them outside the window, or restore them with --remedy ledger."
        # A window drops something on every turn. Only words about the user, or a choice, are news each time.
        weighty = [(note.turn, note.values, ()) for note in notes if note.topic is Topic.STATEMENT and note.distinct]
    yield Finding(Code.COMPACTION_LOSS, severity, message, fix, evidence, combine(turn.compaction.since, *weighty))


def _quote(note: Note) -> str | None:
    return f'{note.text} (in answer to "{note.question}")' if note.question else note.text
