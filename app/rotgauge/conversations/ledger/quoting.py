"""A ledger's notes as sentences to say again."""

from collections.abc import Iterable

from rotgauge.conversations.ledger.keeper import LONGEST_NOTE, LONGEST_TASK
from rotgauge.model.context import Role
from rotgauge.model.ledger import Note, Topic


def sentences(notes: Iterable[Note]) -> list[Note]:
    """Those with text, oldest first. A sentence that is both a rule and a decision, or has two ids, comes once."""
    found: dict[tuple[str, str], Note] = {}
    for note in sorted(notes, key=lambda note: note.topic is not Topic.RULE):
        if note.text:
            found.setdefault((note.speaker, " ".join(note.text.split()).rstrip(".!")), note)
    return sorted(found.values(), key=lambda note: (note.turn, list(Role).index(note.speaker)))


def is_cut(note: Note) -> bool:
    """Only its start was kept."""
    text = note.text or ""
    return text.endswith("…") and len(text) >= (LONGEST_TASK if note.topic is Topic.TASK else LONGEST_NOTE)
