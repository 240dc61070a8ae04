"""Mistakes in how an agent put a request together, and what a turn stores so that the next one can be checked.

The stored values hold hashes and numbers only, and each field has a default.
"""

from enum import StrEnum, auto

from msgspec import Struct


class Mistake(StrEnum):
    """The ways in which an agent's code puts a request together wrongly."""

    FROZEN_HISTORY = auto()  # the same old messages, and a new question
    FROZEN_REQUEST = auto()  # the same request again, although it was answered
    ENDS_ON_REPLY = auto()
    REPLY_MISSING = auto()
    HISTORY_LAGS = auto()
    REVERSED = auto()
    SHUFFLED = auto()
    HISTORY_TWICE = auto()
    QUESTION_TWICE = auto()
    PROMPT_TWICE = auto()
    ATTACHMENTS_TWICE = auto()
    PROMPT_GONE = auto()
    TASK_GONE = auto()
    SKILL_GONE = auto()
    CALLS_GONE = auto()
    DOCUMENT_GONE = auto()
    IMAGE_GONE = auto()
    EMPTY_SLOT = auto()
    FILE_NAME = auto()
    FROZEN_DOCUMENTS = auto()


class Fault(Struct, frozen=True):
    """One mistake, as it shows on one turn."""

    mistake: Mistake
    entry: int | None = None
    """The index in the turn's entries of the message that shows it."""
    count: int = 0
    """The messages, copies or documents that the finding speaks of."""
    quote: str | None = None
    """The words that show it, if not the start of that message."""
    subject: int = 0
    """Tells one occurrence from another, such as the id of a lost document."""
    needs: int = 1
    """How many turns in a row must show it. A single one may be a user's edit or a retry."""
    harmful: bool = True
    """False makes it a notice."""


class DocumentKind(StrEnum):
    """How a document is recognised in a message."""

    ATTACHED = auto()  # a file part, or text in a tag such as <document>
    LONG_TEXT = auto()  # a user's long message, which may be a pasted document
    SKILL = auto()


class Document(Struct, frozen=True, array_like=True):
    """A document in the context, as hashes by which it is followed from turn to turn."""

    id: int
    kind: DocumentKind = DocumentKind.ATTACHED
    words: tuple[int, ...] = ()
    """Short hashes of its name and its commonest words."""
    sample: int = 0
    """A hash of one sentence, to recognise it in another wrapping."""
    asked: tuple[int, ...] = ()
    """Short hashes of the words of the question that it came with."""
    task: int = 0
    """The `Assembly.task` of the turn on which it came."""


class Assembly(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one request was made of, beside its messages' keys."""

    prompt_copies: int = 0
    """How often it holds its first system message."""
    task: int = 0
    """The key of the user's latest request. Tool results do not replace it."""
    question: tuple[int, ...] = ()
    """Short hashes of that request's words."""
    ends_on_results: bool = False
    documents: tuple[Document, ...] = ()
    lost: tuple[Document, ...] = ()
    """The latest documents that left."""
    documents_left: bool = False
    """One has left at some point, so the agent does not keep only its oldest."""
    newest_attachments: tuple[int, ...] = ()
    """The ids of the images and documents after the last reply."""
    repeats: int = 0
    """How often this same request had been answered before."""
    branches: int = 0
    """The most requests in a row that the agent has sent from one point and then moved on from, as best-of-n does."""
    streaks: tuple[tuple[Mistake, int, int], ...] = ()
    """Each suspected mistake, its subject, and the number of turns in a row that have shown it."""


class StepLog(Struct, frozen=True, array_like=True):
    """The task and the list of past steps of an agent that sends one rebuilt message in place of a history."""

    task: int
    steps: bytes = b""
    """Two bytes for each line of the list."""
    headed: bool = False
    """A heading such as "Actions so far" marks the list."""
