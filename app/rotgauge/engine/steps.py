"""What each step of a turn hands to the next."""

from msgspec import Struct

from rotgauge import tokens
from rotgauge.conversations import Link, Sender
from rotgauge.model.call import Call
from rotgauge.model.context import Context
from rotgauge.model.findings import Code, Finding, Severity
from rotgauge.model.profile import Profile
from rotgauge.model.record import Group, Remedy, RemedyOutcome, RemedyRecord
from rotgauge.model.turn import Turn


class ParsedRequest(Struct, frozen=True):
    """A request that is parsed and counted, but not yet linked."""

    call: Call
    context: Context
    sender: Sender
    profile: Profile
    measure: tokens.Measure


class Inspection(Struct, frozen=True, kw_only=True):
    """A turn that waits for its reply."""

    call: Call
    link: Link
    turn: Turn
    counted: int
    findings: tuple[Finding, ...]
    remedies: tuple[RemedyRecord, ...] = ()
    group: Group | None = None
    body: bytes | None = None
    """What to send in place of the client's body."""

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
