"""Everything that a check or a remedy may know about one turn."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from rotgauge.model.activity import Activity
from rotgauge.model.assembly import Fault
from rotgauge.model.compaction import Compaction, PrefixEdit
from rotgauge.model.context import Context, Image, Message
from rotgauge.model.conversation import RecentTests, RuleTally, Trace
from rotgauge.model.cost import Cost
from rotgauge.model.images import ImageTrail
from rotgauge.model.ledger import Ledger
from rotgauge.model.profile import Profile
from rotgauge.model.reply import Reply
from rotgauge.model.rules import Rulebook, Ruling
from rotgauge.model.size import Budget, Entries, Entry, Tokens, entries_with

CLEARLY_LARGER = 1.5
"""A context this many times the size of another is no longer about the same size."""


class Step(StrEnum):
    """How a turn's history stands to that of the turn before."""

    FIRST = "first"
    GREW = "grew"  # every earlier message is still there
    SHRANK = "shrank"  # earlier messages are gone: a compaction, a sliding window, or an agent that sends no history
    BRANCHED = "branched"  # it went back to an earlier point, which is no loss


class Change(Struct, frozen=True):
    """What was added to the history, and removed from it, since the previous turn."""

    step: Step = Step.FIRST
    first_new: int = 0
    """`entries[first_new:]` came after the previous turn's request: its reply, then the new input."""
    removed: int = 0
    """Messages of the previous turn that are gone."""
    logged_step: bool = False
    """The agent sends no history, and the list of steps in its one message has a new one."""


class Turn(Struct, frozen=True, kw_only=True):
    """One request in its conversation, and later its reply. It is the input of every check and remedy."""

    id: str
    conversation: str
    number: int
    agent: str
    context: Context
    entries: Entries
    """The preamble, the history that the provider holds, and the request's messages, in the order the model reads."""
    tokens: Tokens
    request_bytes: int
    profile: Profile
    budget: Budget
    upstream_host: str | None = None
    partial: bool = False
    """The provider holds history that was not seen here, or another process had a turn that was not."""
    unlinked: bool = False
    """The turn before it may have gone through another process, and could not be found in time."""
    previous: Trace | None = None
    """The turn that this one goes on from. For a repeated request, that is the one before the first attempt."""
    change: Change = Change()
    compaction: Compaction | None = None
    """The one that happened on this turn."""
    was_compacted: bool = False
    """On this turn or an earlier one."""
    prefix_edit: PrefixEdit | None = None
    edited_at: tuple[int, ...] = ()
    """The latest turns that voided the prompt cache, this one included."""
    ledger: Ledger = Ledger()
    """With this request's words, and with what its context lacks marked as missing."""
    sizes: tuple[int, ...] = ()
    """The estimates of the latest earlier turns, oldest first."""
    images: ImageTrail = ImageTrail()
    faults: tuple[Fault, ...] = ()
    """Mistakes in how this request was put together."""
    agent_image_limit: int | None = None
    """The limit that this agent's earlier drops showed, in any conversation."""
    rulebook: Rulebook = Rulebook()
    tallies: dict[int, RuleTally] = {}
    """How each rule fared on earlier turns, by its id."""
    pooled: dict[int, RuleTally] = {}
    """The same, over every conversation of this agent and model."""
    slipping: bool = False
    """The last earlier reply that could be tested broke a rule."""
    recent_tests: RecentTests = ()
    """Of earlier turns."""
    activity: Activity = Activity()
    """The agent's latest steps and languages, this turn's included."""
    failed_requests: int = 0
    """How many requests in a row failed just before this one."""
    added_tokens: int = 0
    """What remedies added to the request, or saved if negative."""
    tools_called: tuple[int, ...] = ()
    """Short hashes of the names of the tools that earlier turns called."""
    reply: Reply | None = None
    cost: Cost | None = None
    rulings: tuple[Ruling, ...] = ()
    muted_rules: frozenset[int] = frozenset()
    """The ids of the rules whose verdicts on this reply are muted."""


def placed_images(turn: Turn) -> Iterator[tuple[Entry, Image]]:
    """In the order of `turn.images.ids`."""
    for entry, images in entries_with(turn.entries, _images):
        for image in images:
            yield entry, image


def _images(message: Message) -> tuple[Image, ...]:
    return tuple(block.image for block in message.blocks if block.image is not None)
