"""What a conversation carries from one turn to the next.

These values are stored at every capture level, so they hold hashes and numbers, and no text but the ledger's, which is
taken out at `metrics`. Later releases must read them: give each new field a default.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from rotgauge.model.activity import Activity
from rotgauge.model.assembly import Assembly, StepLog
from rotgauge.model.compaction import Outline
from rotgauge.model.images import ImageTrail
from rotgauge.model.ledger import Ledger

RecentTests = tuple[tuple[int, bool], ...]
"""The latest replies that were tested: the size of each one's context, and whether it broke a rule of the user's."""


class PromptIdentity(Struct, frozen=True):
    """A fingerprint of the system prompt and tools, which tells a planner's conversation from its executor's."""

    words: tuple[int, ...] = ()
    tools: int = 0
    first_line: int = 0
    has_documents: bool = False


class Trace(Struct, frozen=True, kw_only=True):
    """Hashes and counts of one turn, with which the next request is linked and compared."""

    number: int
    turn_id: str
    request: int
    """A hash of the whole context, to know a repeat."""
    keys: bytes = b""
    """Eight bytes for each message of the history, the same when an agent masks its output or moves its images."""
    exact: int = 0
    """A hash of that history with its tool output."""
    reply_keys: bytes = b""
    awaits_results: bool = False
    """The reply called tools."""
    answered: bool | None = None
    """None while the reply is awaited; False after a failure."""
    counted: int = 0
    """Tokens, before any correction."""
    estimated: int = 0
    reported: int | None = None
    images: ImageTrail = ImageTrail()
    outline: Outline = Outline()
    assembly: Assembly = Assembly()
    step_log: StepLog | None = None
    """Of a request that holds no reply."""
    codes: tuple[str, ...] = ()
    """What its attempts have reported so far."""
    activity: Activity | None = None
    """None until the turn has ended."""


class Correction(Struct, frozen=True):
    """The reported and counted tokens from which a conversation's estimates are corrected."""

    model: str = ""
    counted: int = 0
    reported: int = 0
    """With `counted`, the last pair that could be trusted."""
    counted_growth: int = 0
    reported_growth: int = 0


class RuleTally(Struct, frozen=True):
    """How often one rule was kept and broken."""

    kept: int = 0
    broken: int = 0
    first_broken_turn: int | None = None
    shortest_kept: int | None = None
    """The smallest context, in tokens, in which it was kept."""
    longest_kept: int = 0
    shortest_broken: int | None = None


class Conversation(Struct, frozen=True, kw_only=True):
    """A conversation's stored state: its last two turns, its rule counts, its ledger and what it has reported."""

    id: str
    agent: str
    credential: int
    persona: PromptIdentity
    last: Trace
    before: Trace | None = None
    """The turn that `last` went on from, which a repeat of `last` goes on from too."""
    label: int = 0
    """A hash of the id that the client gave."""
    origin: str | None = None
    """The conversation whose history this one began with, as a summary request does."""
    opening: int = 0
    """Messages in its first request. Other conversations may begin with the same examples."""
    anchor: int = 0
    """The mark of its first exchange, which a rewind still holds."""
    marks: tuple[int, ...] = ()
    """The keys by which a later request finds it."""
    sizes: tuple[int, ...] = ()
    """The estimates of its latest turns."""
    correction: Correction = Correction()
    rules: dict[int, RuleTally] = {}
    slipping: bool = False
    """The last reply that could be tested broke a rule."""
    recent_tests: RecentTests = ()
    occurrences: dict[int, int] = {}
    """The turn on which each finding first showed."""
    truncations: tuple[int, ...] = ()
    """The events that were counted."""
    ledger: Ledger = Ledger()
    lot: int | None = None
    """Decides whether it is held out from remedies. It is drawn once."""
    called: tuple[int, ...] = ()
    """Short hashes of the names of the tools that it has called."""
    failed_requests: int = 0
    """How many of its latest requests failed in a row."""
    unread_from: int | None = None
    """After a skimmed turn, the index of the first entry that the ledger has not read."""


class Archive(Protocol):
    """The store, as the linker uses it to load conversations that are no longer in memory."""

    def find(self, marks: Collection[int]) -> Sequence[Conversation]:
        """The most recent conversations that have any of these marks."""

    def load(self, conversation_id: str) -> Conversation | None: ...

    def is_deleted(self, conversation_id: str) -> bool:
        """It is asked on every turn, so it answers from memory."""
