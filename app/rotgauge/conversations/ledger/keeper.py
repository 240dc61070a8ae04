"""Adds a turn's new notes to the ledger, and marks those that left the context.

A later decision on the same subject replaces an earlier one, and a rewind takes back what came after its point. An
answer of up to five words is kept with the assistant's question. When the ledger is full, statements with a number, a
word about the user or a word of choice ("my", "not", "instead") are the last to go.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence

from msgspec import structs

from rotgauge.catalogue import clients
from rotgauge.conversations.ledger.decisions import Settled, binds, matching, settled_in, spoken
from rotgauge.conversations.ledger.presence import holder, readable
from rotgauge.conversations.ledger.statements import statement_in, statement_key
from rotgauge.conversations.ledger.words import source_of, terms
from rotgauge.model.compaction import Compaction, Manner
from rotgauge.model.context import Message, Role, facts_of
from rotgauge.model.ledger import Ledger, Note, Topic
from rotgauge.model.rules import UNTESTED_KINDS, Layer, Origin, Rule, Rulebook
from rotgauge.model.size import Entry
from rotgauge.model.turn import Change, Step

MOST_OF_A_KIND = 24
"""For each topic and speaker, so that a talkative assistant cannot push out what the user said."""
LONGEST_NOTE = 400
LONGEST_TASK = 2000
_MOST_TERMS = 16
_SPEAKERS = {Layer.USER: Role.USER, Layer.SYSTEM: Role.SYSTEM, Layer.DEVELOPER: Role.DEVELOPER}
_WHOLE_MESSAGES = (Topic.TASK, Topic.STATEMENT)
_NUMBER = re.compile(r"(?<![\w.])\d+\b(?![.)] )")


class Keeper:
    """Updates a ledger with one request or one reply. All text that enters it passes through `mask`."""

    def __init__(self, ledger: Ledger, number: int, mask: Callable[[str], str], patterns: Sequence[str]) -> None:
        self._notes = list(ledger.notes)
        self._number = number
        self._mask = mask
        self._patterns = patterns

    def after_request(
        self, entries: Sequence[Entry], change: Change, compaction: Compaction | None, book: Rulebook, *, partial: bool
    ) -> Ledger:
        """Adds what the request's new messages settle, and marks the notes that its context no longer holds."""
        summary = entries[compaction.entry].message if compaction and compaction.entry is not None else None
        new = [entry.message for entry in entries[change.first_new :]]
        in_force = self._note_rules(entries, book, summary if change.step is not Step.FIRST else None)
        if compaction and not partial:
            messages = [entry.message for entry in entries]
            self._follow_compaction(messages, in_force)
            self._follow_statements(messages, is_window=compaction.manner is Manner.WINDOW)
        elif not partial:
            self._forget_undone(entries, in_force, rewound=change.step is not Step.GREW)
            self._find_again(new)
        for message in new:
            # What a summary says was settled earlier, by someone else.
            if message is not summary or change.step is Step.FIRST:
                self._note_words(message, self._number - (message.role is Role.ASSISTANT and self._number > 1))
        self._note_statements(new, summary, book)
        return self._ledger()

    def after_reply(self, messages: Iterable[Message]) -> Ledger:
        """Adds the reply's decisions."""
        for message in messages:
            self._note_words(message, self._number)
        return self._ledger()

    def _ledger(self) -> Ledger:
        """The notes within their bounds. The oldest of a kind go first, and plain statements before personal ones."""
        notes = self._notes
        if len(notes) <= MOST_OF_A_KIND:
            return Ledger(tuple(notes))
        kinds: dict[tuple[Topic, Role], list[int]] = {}
        for index, note in sorted(enumerate(notes), key=lambda n: n[1].topic is Topic.STATEMENT and n[1].distinct):
            kinds.setdefault((note.topic, note.speaker), []).append(index)
        kept = sorted(index for indexes in kinds.values() for index in indexes[-MOST_OF_A_KIND:])
        return Ledger(tuple(notes[index] for index in kept))

    def _note_rules(self, entries: Sequence[Entry], book: Rulebook, summary: Message | None) -> set[int]:
        """Adds the new standing rules, and returns the ids of all that the context states."""
        sentences: dict[tuple[Layer, str], list[Rule]] = {}
        for rule in book.rules:
            is_kept = rule.layer is Layer.USER or (rule.is_tested and rule.layer in _SPEAKERS)
            if is_kept and rule.standing and not rule.overruled:
                sentences.setdefault((rule.layer, rule.text), []).append(rule)
        known = {key for note in self._notes for key in note.rules}
        room, end = dict.fromkeys(_SPEAKERS, MOST_OF_A_KIND), len(self._notes)
        for (layer, text), rules in reversed(sentences.items()):
            room[layer] -= 1
            if room[layer] < 0 or all(rule.id in known for rule in rules):
                continue
            if all(rule.kind == "stance" for rule in rules) and not binds(text):
                continue
            at = bisect_right(entries, rules[0].position, key=lambda entry: entry.start)
            message = entries[max(at - 1, 0)].message
            if message is not summary and not _is_clients(text, message):
                words = self._masked_and_cut(text, LONGEST_NOTE)
                note = Note(
                    topic=Topic.RULE,
                    turn=self._number,
                    speaker=_SPEAKERS[layer],
                    text=words,
                    source=message.fact(source_of),
                    values=terms(" ".join(_NUMBER.findall(words)))[:_MOST_TERMS],
                    about=terms(words)[:_MOST_TERMS],
                    rules=tuple(rule.id for rule in rules),
                )
                self._notes.insert(end, note)  # in the order of the context, so that a later rule still overrules
        return {rule.id for rules in sentences.values() for rule in rules}

    def _note_words(self, message: Message, turn: int) -> None:
        """Adds the task, and the decisions and ids in a message."""
        if message.role not in (Role.USER, Role.ASSISTANT) or not message.text:
            return
        source = message.fact(source_of)
        needs_task = message.role is Role.USER and all(note.topic is not Topic.TASK for note in self._notes)
        if needs_task and (task := spoken(message)):
            text = self._masked_and_cut(task, LONGEST_TASK)
            self._notes.insert(0, Note(topic=Topic.TASK, turn=turn, speaker=Role.USER, text=text, source=source))
        configured = list(matching(message, self._patterns)) if self._patterns else []
        found = [one for one in message.fact(settled_in) if not any(one.text in line.text for line in configured)]
        for settled in (*configured[:MOST_OF_A_KIND], *found):
            if self._mask(settled.text) == settled.text:  # or its value may be a secret, of which no hash is kept
                self._settle(settled, message.role, source, turn)

    def _note_statements(self, new: Sequence[Message], summary: Message | None, book: Rulebook) -> None:
        """Adds the words of the user's short messages that no other note holds."""
        for index in range(max(len(new) - 4 * MOST_OF_A_KIND, 0), len(new)):
            message = new[index]
            if message is summary or not (key := message.fact(statement_key)):
                continue
            source, reply = message.fact(source_of), new[index - 1] if index else None
            # A rule that is withdrawn, or is for one reply only, must not come back as a statement.
            noted = [rule.text for rule in book.rules if rule.layer is Layer.USER and rule.kind not in UNTESTED_KINDS]
            noted += [n.text for n in self._notes if n.text and n.source == source and n.topic not in _WHOLE_MESSAGES]
            asker = reply if reply and reply.role is Role.ASSISTANT else None
            found = statement_in(message, asker, [text.rstrip(".!") for text in noted], LONGEST_NOTE)
            if found is None or self._mask(message.text) != message.text:  # no hash of a secret is kept
                continue
            note = Note(
                topic=Topic.STATEMENT,
                turn=self._number,
                speaker=Role.USER,
                text=found.text,
                source=source,
                values=(key,),
                distinct=found.personal,
                question=found.question and self._mask(found.question),
            )
            # What the user says again is one note. The same "yes" to another question is another.
            said = (note.topic, note.values, note.question)
            self._notes = [*(n for n in self._notes if (n.topic, n.values, n.question) != said), note]

    def _follow_statements(self, messages: Sequence[Message], *, is_window: bool) -> None:
        """Marks the statements that a window dropped. A summary is trusted with those that it replaces."""
        present = set(facts_of(messages, statement_key))
        notes, self._notes = self._notes, []
        for note in notes:
            if note.topic is not Topic.STATEMENT or note.lost_at is not None or note.values[0] in present:
                self._notes.append(note)
            elif is_window:
                self._notes.append(structs.replace(note, removed=True, source=0, lost_at=self._number))

    def _settle(self, settled: Settled, speaker: Role, source: int, turn: int) -> None:
        """Adds a decision or an id, in place of the earlier ones on its subject."""
        for index, note in enumerate(self._notes):
            if note.topic is settled.topic and note.values == settled.values and _same_subject(note, settled, True):
                self._notes[index] = structs.replace(note, source=source, lost_at=None)
                return
        self._notes = [note for note in self._notes if note.source == source or not _replaces(settled, note)]
        note = Note(
            topic=settled.topic,
            turn=turn,
            speaker=speaker,
            text=self._masked_and_cut(settled.text, LONGEST_NOTE),
            source=source,
            values=settled.values,
            about=settled.about[:_MOST_TERMS],
            distinct=settled.distinct,
        )
        self._notes.append(note)

    def _follow_compaction(self, messages: Sequence[Message], in_force: set[int]) -> None:
        """Marks each note as still there, as kept in other words, or as lost."""
        visible = readable(messages)
        sources = {message.fact(source_of) for message in visible or messages if message.text}
        # The rulebook also reads what stands before a provider's summary, which the model does not.
        stated = in_force if visible is messages else set()
        for index, note in enumerate(self._notes):
            if note.topic is Topic.STATEMENT:
                continue
            if note.source in sources or not stated.isdisjoint(note.rules):
                if note.lost_at is not None:
                    self._notes[index] = structs.replace(note, lost_at=None)
            elif visible is None or note.topic is Topic.TASK:
                # Any summary tells the task in words of its own, and an encrypted one may hold anything.
                self._notes[index] = structs.replace(note, removed=True)
            elif found := holder(note, visible):
                self._notes[index] = structs.replace(note, removed=True, source=found.fact(source_of), lost_at=None)
            else:
                lost_at = note.lost_at or self._number
                self._notes[index] = structs.replace(note, removed=True, source=0, lost_at=lost_at)

    def _forget_undone(self, entries: Sequence[Entry], in_force: set[int], *, rewound: bool) -> None:
        """Removes the rules that were withdrawn, and what a rewind or a fresh start took back. They are no loss."""
        sources = {entry.message.fact(source_of) for entry in entries} if rewound else None
        self._notes = [
            note
            for note in self._notes
            if note.removed
            or (not in_force.isdisjoint(note.rules) if note.rules else sources is None or note.source in sources)
        ]

    def _find_again(self, new: Sequence[Message]) -> None:
        """Clears the mark of a lost note that a new message says again."""
        for index, note in enumerate(self._notes):
            if note.lost_at is None or note.lost_at == self._number or note.topic is Topic.STATEMENT:
                continue
            # A reply that happens to speak of a rule's subject does not bring the rule back.
            said = [message for message in new if not note.rules or message.role is not Role.ASSISTANT]
            if found := holder(note, said):
                self._notes[index] = structs.replace(note, source=found.fact(source_of), lost_at=None)

    def _masked_and_cut(self, text: str, longest: int) -> str:
        # Masking comes before the cut, since half a key matches no pattern.
        text = self._mask(text[: longest + 4000]).strip()
        return text if len(text) <= longest else text[: longest - 1] + "…"


def _is_clients(text: str, message: Message) -> bool:
    return any(text in passage.text for passage in clients.passages(message) if passage.origin is Origin.CLIENT)


def _same_subject(note: Note, settled: Settled, when_unnamed: bool) -> bool:
    old, new = set(note.about), set(settled.about)
    return (old <= new or new <= old) if old and new else when_unnamed


def _replaces(settled: Settled, note: Note) -> bool:
    if note.topic is not settled.topic:
        return False
    return _same_subject(note, settled, False) or set(note.values) <= set(settled.rejects)


def sentences(notes: Iterable[Note]) -> list[Note]:
    """The notes that have text, oldest first. A sentence that is both a rule and a decision comes once."""
    found: dict[tuple[str, str, str | None], Note] = {}
    for note in sorted(notes, key=lambda note: note.topic is not Topic.RULE):
        if note.text:
            found.setdefault((note.speaker, " ".join(note.text.split()).rstrip(".!"), note.question), note)
    return sorted(found.values(), key=lambda note: (note.turn, list(Role).index(note.speaker)))


def is_cut(note: Note) -> bool:
    """The note's text was too long, and only its start was kept."""
    text = note.text or ""
    return text.endswith("…") and len(text) >= (LONGEST_TASK if note.topic is Topic.TASK else LONGEST_NOTE)
