"""The ledger: a conversation's task, rules, decisions and ids, kept so that their loss in a compaction is noticed."""

from enum import StrEnum

from msgspec import Struct, structs

from rotgauge.model.context import Role


class Topic(StrEnum):
    """The kinds of note in the ledger."""

    TASK = "task"
    RULE = "rule"
    DECISION = "decision"
    ID = "id"
    STATEMENT = "statement"  # any other words of a user's short message


class Note(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One entry of the ledger. It is stored, so each new field needs a default. Nothing here comes from tool output."""

    topic: Topic
    turn: int
    speaker: Role
    text: str | None = None
    """Masked. None once it has been stored at capture `metrics`."""
    source: int = 0
    """A hash of the message that last held it."""
    values: tuple[int, ...] = ()
    """Hashes of the words that any faithful wording keeps. For a statement, one hash of the whole message."""
    about: tuple[int, ...] = ()
    """Hashes of the words that say what it is about."""
    distinct: bool = False
    """The values are rare enough to be known without their subject. For a statement: it is among the last to go."""
    rules: tuple[int, ...] = ()
    """The ids of the rules that were read from it."""
    removed: bool = False
    """A compaction took its own words, whether or not a summary keeps their sense."""
    lost_at: int | None = None
    """The turn since which the context has not held it."""
    question: str | None = None
    """The assistant's question, for a statement that is a short answer to it. Masked, like `text`."""


class Ledger(Struct, frozen=True):
    """The notes of one conversation."""

    notes: tuple[Note, ...] = ()
    """Oldest first. Besides the user's, it has the tested rules of the instructions, which a window can drop too."""

    @property
    def missing(self) -> tuple[Note, ...]:
        return tuple(note for note in self.notes if note.lost_at is not None)

    def without_text(self) -> "Ledger":
        return Ledger(tuple(structs.replace(note, text=None, question=None) for note in self.notes))
