"""The `ledger` remedy: restates the task, rules and decisions that a compaction removed from the context.

It also restores the user's short messages that a window dropped, up to 2,000 characters, each marked "not a new
request". The oldest go first, and those about the user or a choice go last.
"""

from collections.abc import Container, Sequence

from rotgauge.conversations.ledger import is_cut, sentences
from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.edits import Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.ledger import Note, Topic
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.remedies.notes import attributed, defeated, plain, postscript, revives
from rotgauge.settings import Settings

HEADING = "Settled earlier in this conversation, and still true unless changed since:"
STATEMENT_CHARACTERS = 2000
"""The room for the user's dropped statements. An agent with a sliding window has little to spare."""


def plan(
    turn: Turn, findings: Sequence[Finding], settings: Settings, *, given: Container[str] = ()
) -> Plan | Skip | None:
    """`given` has the lines that earlier notes left in the history, which need no repeat."""
    due = [] if turn.context.is_cache_warmup else _due(turn, everything=settings.ledger_when == "always")
    if not due:
        return None
    if all(note.text is None for note in due):
        return Skip("the ledger's text was not kept, since this conversation was stored at capture metrics")
    lost = defeated(turn.rulebook)
    # Half a sentence can say the opposite of the whole.
    worded = [(plain(note.text or ""), note) for note in _within_bound(sentences(due)) if not is_cut(note)]
    lines = [_line(text, note) for text, note in worded if not revives(text, lost)]
    if not lines:
        return Skip("what the ledger holds is too long to quote whole, or lost a conflict")
    if not (lines := [line for line in lines if line not in given]):
        return None
    return postscript("\n- ".join((HEADING, *lines)), "restated the ledger", turn, settings)


def _within_bound(notes: list[Note]) -> list[Note]:
    """Leaves out the statements that do not fit: plain ones before personal ones, and the oldest first."""
    room, left_out = STATEMENT_CHARACTERS, set()
    for note in sorted(notes, key=lambda note: (not note.distinct, -note.turn)):
        if note.topic is Topic.STATEMENT:
            room -= len(_line(note.text or "", note))
            if room < 0:
                left_out.add(note)
    return [note for note in notes if note not in left_out]


def _line(text: str, note: Note) -> str:
    if note.topic is Topic.STATEMENT:
        answering = f', when you asked "{plain(note.question)}"' if note.question else ""
        return f"The user said earlier (not a new request){answering}: {text}"
    if note.topic is Topic.ID:  # "Refund order A-1234" must not be done a second time
        return f"The user gave an id (not a new request): {text}"
    return attributed(text, note.speaker, is_rule=note.topic is Topic.RULE)


def _due(turn: Turn, *, everything: bool) -> list[Note]:
    """The notes to restate. The task is not among them, since after the history it would read as a new request."""
    notes = [note for note in turn.ledger.notes if note.topic is not Topic.TASK]
    # Nobody can tell what an encrypted summary kept.
    sealed = any(note.removed for note in notes) and bool(entries_with(turn.entries, _is_sealed))
    return [
        note
        for note in notes
        if note.lost_at is not None
        or (sealed and note.removed)
        or (everything and note.speaker in (Role.USER, Role.ASSISTANT) and note.topic is not Topic.STATEMENT)
    ]


def _is_sealed(message: Message) -> bool:
    return any(block.kind is Kind.COMPACTION and not block.text for block in message.blocks)
