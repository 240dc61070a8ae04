"""A compaction took a standing rule, a decision or an id, and nothing left in the context says it.

A decision is a sentence in which the user or the assistant settles a value ("amounts are in PLN"), in English, Polish
or Russian, or a line that matches one of `checks.decision_patterns`. An id counts if the user gave it. Nothing is taken
from tool output. What the summary keeps, in any wording that keeps the values, is left alone, and so is what a later
decision replaced. A provider's encrypted summary cannot be read, so no loss is reported for it.

Why it hurts: the model cannot follow what it no longer sees, and nobody tells the user that it is gone.
Fix: say it again, and have the summary carry rules and decisions word for word.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import combine
from rotgauge.model.ledger import Note, Topic
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 8
_ORDER = (Topic.RULE, Topic.DECISION, Topic.ID)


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
    # A sliding window may drop an id on every turn, which is news once.
    weighty = [(note.turn, note.values, note.about) for note in notes if note.topic is not Topic.ID]
    yield Finding(
        Code.COMPACTION_LOSS,
        Severity.WARNING,
        f"The compaction lost {listed}.",
        "Say it again, and have the agent keep rules and decisions word for word when it compacts.",
        tuple(Evidence(None, note.text, note.turn) for note in notes[:_SHOWN]),
        subject=combine(turn.compaction.since, *weighty),
    )
