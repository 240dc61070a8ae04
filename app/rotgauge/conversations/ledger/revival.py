"""Adds the rules that a compaction removed back to the rulebook, since their author still expects them to hold."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import structs

from rotgauge import rules
from rotgauge.conversations.ledger.words import LEXICON
from rotgauge.model.context import Block, Context, Kind, Message, Role
from rotgauge.model.hashing import digest
from rotgauge.model.ledger import Ledger, Note
from rotgauge.model.rules import Rulebook
from rotgauge.model.size import Entry
from rotgauge.settings import Settings


def revived(
    book: Rulebook, ledger: Ledger, entries: Sequence[Entry], context: Context, settings: Settings
) -> tuple[Rulebook, Ledger]:
    """The rulebook with those rules, and the ledger without the ones that have since been withdrawn."""
    removed = [note for note in ledger.notes if note.removed and note.rules and note.text]
    if not removed:
        return book, ledger
    stated = {rule.id for rule in book.rules}
    entries_of: dict[Note, Entry] = {}
    for note in removed:
        if stated.isdisjoint(note.rules) and (entry := _as_entry(note, context, settings)):
            entries_of[note] = entry
    if not entries_of:
        return book, ledger
    # Read as if they still opened the context, so that whatever was said later can overrule or withdraw them.
    whole = rules.in_force([*entries_of.values(), *entries], context, settings)
    wanted = {key for note in entries_of for key in note.rules}
    alive = {rule.id: rule for rule in whole.rules if rule.id in wanted and not rule.overruled}
    # The model cannot see them, so they win no conflict.
    disputed = {rule.id for conflict in whole.conflicts for rule in (conflict.earlier, conflict.later)}
    added = (structs.replace(rule, stated=False) for rule in alive.values() if rule.id not in disputed)
    notes = tuple(note for note in ledger.notes if note not in entries_of or not alive.keys().isdisjoint(note.rules))
    return structs.replace(book, rules=(*book.rules, *added)), Ledger(notes)


def _as_entry(note: Note, context: Context, settings: Settings) -> Entry | None:
    """A message from which the note's rule is read again. It may need "from now on" in place of a lost heading."""
    for opening in ("", *LEXICON["from_now_on"]):
        entry = _entry(f"{opening}{note.text}", note.speaker)
        if any(rule.standing and rule.id in note.rules for rule in rules.in_force([entry], context, settings).rules):
            return entry
    return None


@lru_cache(1024)
def _entry(text: str, speaker: Role) -> Entry:
    return Entry(None, Message(speaker, (Block(Kind.TEXT, text),), digest(text), len(text)), 0, 0, (0,))
