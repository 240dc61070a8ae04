"""The findings that checks report, with their codes, severities and evidence."""

from enum import StrEnum

from msgspec import Struct


class Code(StrEnum):
    """The name of a check and of its findings. Users' alerts depend on these values: add, and never rename."""

    INSTRUCTION_CONFLICT = "instruction-conflict"
    TOOL_OUTPUT_SHARE = "tool-output-share"
    OVER_BUDGET = "over-budget"
    RULE_BROKEN = "rule-broken"
    NEWEST_IMAGE_DROPPED = "newest-image-dropped"
    IMAGE_DROPPED = "image-dropped"
    IMAGE_ORDER = "image-order"
    IMAGE_LIMIT = "image-limit"
    NEWEST_MESSAGE_DROPPED = "newest-message-dropped"
    HISTORY_ORDER = "history-order"
    HISTORY_DUPLICATED = "history-duplicated"
    ESSENTIAL_DROPPED = "essential-dropped"
    ATTACHMENT_MISSING = "attachment-missing"
    TOOL_OUTPUT_TRUNCATED = "tool-output-truncated"
    UPSTREAM_TRUNCATED = "upstream-truncated"
    REPLY_TRUNCATED = "reply-truncated"
    CONTEXT_OVERFLOW = "context-overflow"
    HISTORY_COMPACTED = "history-compacted"
    COMPACTION_LOSS = "compaction-loss"
    INSTRUCTION_DILUTION = "instruction-dilution"
    BURIED_FACT = "buried-fact"
    UNMARKED_FAILURE = "unmarked-failure"
    REPEATED_FAILURE = "repeated-failure"
    FORMAT_NOT_ENFORCED = "format-not-enforced"
    ORPHANED_TOOL_CALL = "orphaned-tool-call"
    CACHE_PREFIX_BROKEN = "cache-prefix-broken"
    STALE_REPLY = "stale-reply"
    DECISION_REVERSED = "decision-reversed"
    REPEATED_ACTION = "repeated-action"
    LANGUAGE_CHANGED = "language-changed"
    REQUEST_FAILED = "request-failed"
    INVALID_TOOL_CALL = "invalid-tool-call"
    UNUSED_TOOLS = "unused-tools"
    REASONING_DROPPED = "reasoning-dropped"
    UNKNOWN_CONTENT = "unknown-content"


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


class TruncationKind(StrEnum):
    """What was cut: the `kind` label of `rotgauge_truncations_total`."""

    NEWEST_IMAGE = "newest_image"
    OLD_IMAGE = "old_image"
    NEWEST_MESSAGE = "newest_message"
    ESSENTIAL = "essential"
    HISTORY = "history"
    TOOL_OUTPUT = "tool_output"
    UPSTREAM = "upstream"
    REPLY = "reply"
    OVERFLOW = "overflow"
    OTHER = "other"


class Truncation(Struct, frozen=True):
    """One loss of context, which the metrics count once."""

    kind: TruncationKind
    key: int | None = None
    """Names the thing that was cut, so that it counts once however often it is resent. None: this turn itself."""
    resent: bool = False
    """A reply follows it, so the request that got that reply already had it."""


class Evidence(Struct, frozen=True):
    """A place in the request that shows a finding, with a quote from it."""

    item: int | None
    quote: str | None = None
    turn: int | None = None
    """The turn that it came from, if it is no longer in the request."""


class Finding(Struct, frozen=True):
    """One problem that a check found on one turn.

    `message` and `fix` are kept at every capture level, so text from a prompt belongs in `evidence` alone.
    """

    code: Code
    severity: Severity
    message: str
    fix: str
    evidence: tuple[Evidence, ...] = ()
    subject: int | str = ""
    """Tells one occurrence of the code from another in a conversation. Never its numbers."""
    truncations: tuple[Truncation, ...] = ()
    judged: bool = False
    """It is the judge model's opinion."""
    tokens: int = 0
    """The input tokens that it wastes on this turn. The engine prices them, and sets `usd`."""
    usd: float | None = None
