"""The values that the engine's steps and stages pass to each other."""

from concurrent.futures import Future

from msgspec import Struct, structs

from rotgauge import tokens
from rotgauge.conversations import Link, Sender
from rotgauge.engine.first_seen import FirstSeen
from rotgauge.model.call import Call
from rotgauge.model.compaction import Outline
from rotgauge.model.context import Context
from rotgauge.model.conversation import Conversation
from rotgauge.model.findings import Code, Finding, Severity
from rotgauge.model.profile import Profile
from rotgauge.model.record import Group, Remedy, RemedyOutcome, RemedyRecord
from rotgauge.model.signed import KeptEdit
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

AGENTS_REMEMBERED = 1000
"""The size of each cache that a stage keeps by agent."""


class ParsedRequest(Struct, frozen=True):
    """A request that is parsed and counted, but not yet linked."""

    call: Call
    context: Context
    sender: Sender
    profile: Profile
    measure: tokens.Measure
    size: int
    """Of its body, in bytes."""
    is_cut: bool = False
    """A recording has only a part of the request, so the turn is partial, and what is missing is no loss."""


class Inspection(Struct, frozen=True, kw_only=True):
    """The result of `Engine.begin`: a request that has been checked, and whose reply has not been read yet."""

    call: Call
    link: Link
    turn: Turn
    counted: int
    """The request's tokens, before the correction that is learned from reported usage."""
    findings: tuple[Finding, ...]
    remedies: tuple[RemedyRecord, ...] = ()
    group: Group | None = None
    body: bytes | None = None
    """What to send in place of the client's body."""
    kept_edits: tuple[KeptEdit, ...] = ()
    """The edits in `body`, if the model signs its history and they must be put back later."""

    @property
    def conversation(self) -> str:
        return self.turn.conversation

    @property
    def tokens(self) -> int:
        return self.turn.tokens.estimated

    @property
    def warnings(self) -> tuple[Code, ...]:
        return tuple(dict.fromkeys(found.code for found in self.findings if found.severity is not Severity.INFO))

    @property
    def applied(self) -> tuple[Remedy, ...]:
        return tuple(record.name for record in self.remedies if record.outcome is RemedyOutcome.APPLIED)


class TurnState(Struct, kw_only=True):
    """What the stages of one step read and change. Checks and remedies see only its `turn`."""

    call: Call
    settings: Settings
    """With this agent's overrides."""
    link: Link
    conversation: Conversation
    """What is saved for the next turn."""
    turn: Turn
    counted: int
    findings: tuple[Finding, ...] = ()
    remedies: tuple[RemedyRecord, ...] = ()

    def update_turn(self, **fields: object) -> None:
        self.turn = structs.replace(self.turn, **fields)

    def update_conversation(self, **fields: object) -> None:
        self.conversation = structs.replace(self.conversation, **fields)


class RequestState(TurnState, kw_only=True):
    """The state of `Engine.begin`."""

    sender: Sender
    outline: Outline = Outline()
    rules_were_read: bool = False
    unread_from: int | None = None
    """After skimmed turns, the index of the first entry that the ledger has not read."""
    group: Group | None = None
    body: bytes | None = None
    kept_edits: tuple[KeptEdit, ...] = ()


class ReplyState(TurnState, kw_only=True):
    """The state of `Engine.finish`."""

    request_turn: Turn
    """The turn as the request's checks saw it."""
    first_seen: FirstSeen = FirstSeen((), (), {}, ())
    review: Future[tuple[Finding, ...] | None] | None = None
    """The judge's findings on the reply, which may come after the turn is finished."""
    remind_flags: str | None = ""
