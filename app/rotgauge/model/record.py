"""The turn record: the public JSON that `check`, the API and the store share. Add fields; never rename one."""

from concurrent.futures import Future
from enum import StrEnum

from msgspec import Struct, structs

from rotgauge.model.context import Api
from rotgauge.model.conversation import Conversation
from rotgauge.model.cost import Cost
from rotgauge.model.findings import Code, Evidence, Severity, TruncationKind
from rotgauge.model.prompt import Sentence
from rotgauge.model.reply import Usage
from rotgauge.model.rules import Layer, Origin, Reader, Verdict
from rotgauge.model.size import Budget, Tokens
from rotgauge.model.span import SpanDetails
from rotgauge.model.turn import Step

MOST_IMAGE_IDS = 64
_HARM_EACH_TIME = {
    Code.RULE_BROKEN,
    Code.REQUEST_FAILED,
    Code.CONTEXT_OVERFLOW,
    Code.UPSTREAM_TRUNCATED,
    Code.REPLY_TRUNCATED,
    Code.NEWEST_IMAGE_DROPPED,
    Code.NEWEST_MESSAGE_DROPPED,
    Code.REPEATED_ACTION,
    Code.REPEATED_FAILURE,
    Code.STALE_REPLY,
    Code.INVALID_TOOL_CALL,
}


class Capture(StrEnum):
    """How much text is stored: none, short quotes, or whole bodies."""

    METRICS = "metrics"
    EVIDENCE = "evidence"
    FULL = "full"


class Remedy(StrEnum):
    REMIND = "remind"
    TRIM = "trim"
    MARK_FAILURES = "mark-failures"
    ENFORCE_FORMAT = "enforce-format"
    LEDGER = "ledger"
    CAP_IMAGES = "cap-images"


class RemedyOutcome(StrEnum):
    APPLIED = "applied"
    SKIPPED = "skipped"
    SHADOW = "shadow"  # it would have been applied, but is in shadow mode
    HELD_OUT = "held-out"  # it would have been applied, but the conversation is in the holdout


class Group(StrEnum):
    """Whether a conversation gets the remedies, or is in the control group."""

    TREATED = "treated"
    HOLDOUT = "holdout"


class FindingRecord(Struct, frozen=True, kw_only=True, gc=False):
    """A `Finding` as a record shows it: masked, and with the turn since which it has been reported."""

    code: Code
    severity: Severity
    new: bool
    since: int
    """The turn on which this occurrence first showed at this severity."""
    message: str
    evidence: tuple[Evidence, ...]
    fix: str
    rule: str | None = None
    """For `rule-broken`, the rule's id."""
    muted: bool = False
    """A mute lowered it to `info`."""
    mute_reason: str | None = None
    judged: bool = False
    """It is the judge model's opinion."""
    usd: float | None = None
    """What it cost on this turn, for a finding about wasted tokens."""


class RuleRecord(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A rule in force on a turn, with its verdict."""

    kind: str
    text: str | None
    layer: Layer
    item: int | None
    verdict: Verdict
    id: str = ""
    """The same for the same demand, in any conversation."""
    distance: int | None = None
    """For a rule that was tested: the tokens that follow the place where it was last stated."""
    restated: bool = False
    name: str | None = None
    """Only a declared rule has one."""
    origin: Origin | None = None
    reader: Reader | None = None
    """Both are absent from records that release 0.1.0 stored."""
    why: str | None = None
    """Why its verdict is `unchecked`."""
    muted: bool = False
    untestable: bool = False
    """No reply can give it a verdict."""


class EditRecord(Struct, frozen=True, kw_only=True):
    """One edit that a remedy made, or would have made."""

    item: int | None
    """None for a place outside the request's message list."""
    what: str
    """Kept at every capture level, so it holds no text from the prompt."""
    tokens: int
    """Added, or saved if negative."""


class RemedyRecord(Struct, frozen=True, kw_only=True):
    """What one remedy did on a turn."""

    name: Remedy
    outcome: RemedyOutcome
    reason: str | None = None
    tokens: int = 0
    """Added to the request, or saved if negative."""
    edits: tuple[EditRecord, ...] = ()


class SignedRecord(Struct, frozen=True, kw_only=True):
    """What was done to keep a request valid for a model that signs its history."""

    restored: int = 0
    """The edits of earlier turns that were put back."""
    tokens: int = 0
    """What those added to the request, or saved if negative."""
    thinking_dropped: int = 0
    """The messages whose thinking was left out, since the provider might have refused it."""
    reason: str | None = None
    """Why, on a turn that left out some for the first time."""


class TurnRecord(Struct, frozen=True, kw_only=True, gc=False):
    """Everything that is stored and shown of a finished turn. docs/api.md describes each field."""

    schema: int = 1
    id: str
    conversation: str
    turn: int
    source: str | None = None
    time: float
    """Seconds since the epoch."""
    agent: str
    protocol: Api
    model: str
    partial: bool = False
    unlinked: bool = False
    """The turn before it may have gone through another worker or replica, and could not be found in time."""
    skimmed: bool = False
    """The proxy was overloaded, so the turn's prose was not read and no rule was tested."""
    step: Step = Step.FIRST
    status: int | None = None
    """None for a recorded request that has no response."""
    tokens: Tokens
    budget: Budget
    images: int = 0
    image_ids: tuple[str, ...] = ()
    """Short hashes of the last of them, in order: at most `MOST_IMAGE_IDS`."""
    findings: tuple[FindingRecord, ...] = ()
    rules: tuple[RuleRecord, ...] = ()
    rules_omitted: int = 0
    """Unchecked rules of a long prompt that `rules` leaves out."""
    instructions: int = 0
    """The sentences of the user's rules that are in force. A client's own are not counted."""
    testable: int = 0
    """Those of them that a reply can be tested against."""
    remedies: tuple[RemedyRecord, ...] = ()
    signed_edits: SignedRecord | None = None
    remind_flags: str | None = "--remedy remind"
    """What would make `remind` help on such a turn. Empty if nothing would, and None if it did all that it can."""
    group: Group | None = None
    """The conversation's side of the holdout, if there is one."""
    truncations: tuple[TruncationKind, ...] = ()
    """One for each event that no earlier turn counted."""
    more_rules: tuple[RuleRecord, ...] = ()
    """The user's rules that `rules` leaves out. They are listed when they change, and then only now and again."""
    title: str | None = None
    """The first words of the conversation's task."""
    client_id: str | None = None
    """The client's own id for the conversation. Like `title`, it is None at the `metrics` capture level."""
    images_missing: int | None = None
    """How many of this turn's own images are not in the request, if the agent gave its total."""
    images_late: bool = False
    """The images that are new in this request belong to the turn before."""
    trace_id: str | None = None
    """The caller's OpenTelemetry trace, or else the one that the turn's own span began."""

    @property
    def sent_tokens(self) -> int | None:
        """The size of the request as the upstream got it, or None if no remedy changed that."""
        added = sum(remedy.tokens for remedy in self.remedies if remedy.outcome is RemedyOutcome.APPLIED)
        added += self.signed_edits.tokens if self.signed_edits else 0
        if not added:
            return None
        return structs.replace(self.tokens, estimated=max(self.tokens.estimated + added, 0)).size(self.partial)

    @property
    def failed(self) -> bool:
        """The upstream refused the request, or broke it off."""
        return (self.status or 0) >= 400 or any(finding.code is Code.REQUEST_FAILED for finding in self.findings)

    @property
    def is_harmed(self) -> bool:
        """A reply went wrong, or a warning is new. A warning that only goes on, as about size, is no further harm."""
        warnings = (finding for finding in self.findings if finding.severity is not Severity.INFO)
        return any(finding.new or finding.code in _HARM_EACH_TIME for finding in warnings)

    prompt_version: str | None = None
    """A hash of the standing instructions that ignores dates and the like."""
    usage: Usage | None = None
    cost: Cost | None = None
    """None if the reply states no usage, or the model's price is unknown."""

    @property
    def finding_costs(self) -> dict[Code, float]:
        """What each code cost on this turn. Two findings of one code are about the same tokens."""
        return {finding.code: finding.usd for finding in self.findings if finding.usd}

    @property
    def users_rules(self) -> list[RuleRecord]:
        """Without a client's own rules, which stay out of every count."""
        return [rule for rule in self.rules if rule.origin is not Origin.CLIENT]


class Report(Struct, frozen=True, kw_only=True):
    """A finished turn, as the store, the metrics and the log get it. Its text is already masked and captured."""

    record: TurnRecord
    conversation: Conversation
    request_body: bytes | None = None
    """Kept at the `full` capture level, like `response_body`."""
    response_body: bytes | None = None
    repeated: frozenset[Code] = frozenset()
    """What a failed attempt at this turn already reported, and the metrics and the log leave out."""
    first_skips: tuple[RemedyRecord, ...] = ()
    """Remedies that skipped for a reason not yet logged."""
    layout: bytes | None = None
    """A packed `Layout`."""
    span: SpanDetails | None = None
    reviewed: Future[TurnRecord] | None = None
    """The record with the judge's findings, if the judge is still reviewing the reply."""

    def settled(self) -> "Report":
        """With the judge's findings if they have come, and otherwise without them for good."""
        if self.reviewed is None:
            return self
        findings = (self.reviewed.result() if self.reviewed.done() else self.record).findings
        return structs.replace(self, record=structs.replace(self.record, findings=findings), reviewed=None)

    instructions: tuple[Sentence, ...] | None = None
    """Those behind the record's `prompt_version`."""
