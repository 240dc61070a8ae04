"""What each code means to a diagnosis. A code that is not here is never named as a cause."""

from enum import Enum, auto

from msgspec import Struct

from rotgauge.model.findings import Code
from rotgauge.model.record import TurnRecord


class CauseRole(Enum):
    """The part that a finding can play in a diagnosis."""

    LOSS = auto()  # the model certainly lacked something, whether or not a rule shows it
    DISRUPTION = auto()  # trouble by itself, but a run often gets over it
    LOOP = auto()
    CUT = auto()  # routine, unless breaks begin with it
    SIZE = auto()  # grows with the context
    WEAKNESS = auto()  # makes a break likelier at any size


class Cause(Struct, frozen=True):
    """How a diagnosis ranks and describes one finding code."""

    role: CauseRole
    clause: str
    """Completes a sentence that begins "At turn 13"."""


CAUSES = {
    # Where several begin together, the earlier here ranks higher: it tends to bring the later ones about.
    Code.UPSTREAM_TRUNCATED: Cause(CauseRole.LOSS, "the upstream cut the prompt"),
    Code.NEWEST_IMAGE_DROPPED: Cause(CauseRole.LOSS, "the newest image did not reach the model"),
    Code.NEWEST_MESSAGE_DROPPED: Cause(CauseRole.LOSS, "the newest messages did not reach the model"),
    Code.ESSENTIAL_DROPPED: Cause(CauseRole.LOSS, "something that the model still needed left the context"),
    Code.ATTACHMENT_MISSING: Cause(CauseRole.LOSS, "a document or image was missing from the request"),
    Code.HISTORY_ORDER: Cause(CauseRole.LOSS, "the history was sent out of order"),
    Code.COMPACTION_LOSS: Cause(CauseRole.LOSS, "the history was compacted"),
    Code.CONTEXT_OVERFLOW: Cause(CauseRole.LOSS, "the upstream refused the request as too long"),
    Code.ORPHANED_TOOL_CALL: Cause(CauseRole.LOSS, "a tool call and its result were parted"),
    Code.INSTRUCTION_CONFLICT: Cause(CauseRole.DISRUPTION, "two instructions came into conflict"),
    Code.HISTORY_DUPLICATED: Cause(CauseRole.DISRUPTION, "part of the context was sent twice"),
    Code.IMAGE_ORDER: Cause(CauseRole.DISRUPTION, "the images changed their order"),
    Code.IMAGE_LIMIT: Cause(CauseRole.DISRUPTION, "the request passed a limit on images"),
    Code.REPLY_TRUNCATED: Cause(CauseRole.DISRUPTION, "the reply was cut off"),
    Code.INVALID_TOOL_CALL: Cause(CauseRole.DISRUPTION, "the model made a tool call that was not valid"),
    Code.REQUEST_FAILED: Cause(CauseRole.DISRUPTION, "the request failed"),
    Code.LANGUAGE_CHANGED: Cause(CauseRole.DISRUPTION, "the replies changed language"),
    Code.DECISION_REVERSED: Cause(CauseRole.DISRUPTION, "the judge model found the agent going back on a decision"),
    # Only those of the judge are events. The others are verdicts, which the curves are made of.
    Code.RULE_BROKEN: Cause(CauseRole.DISRUPTION, "the judge model found a rule or a constraint broken"),
    Code.REPEATED_FAILURE: Cause(CauseRole.LOOP, "the agent repeated a call that had failed"),
    Code.REPEATED_ACTION: Cause(CauseRole.LOOP, "the agent repeated what it had already done"),
    Code.STALE_REPLY: Cause(CauseRole.LOOP, "the model repeated an old reply to a new question"),
    Code.HISTORY_COMPACTED: Cause(CauseRole.CUT, "the history was compacted"),
    Code.TOOL_OUTPUT_TRUNCATED: Cause(CauseRole.CUT, "the client cut a tool result"),
    Code.IMAGE_DROPPED: Cause(CauseRole.CUT, "older images left the context"),
    Code.FORMAT_NOT_ENFORCED: Cause(CauseRole.WEAKNESS, "the format was asked for but not enforced"),
    Code.INSTRUCTION_DILUTION: Cause(CauseRole.SIZE, "the rules stood far back in the context"),
    Code.BURIED_FACT: Cause(CauseRole.SIZE, "the question named something in the middle of the context"),
    Code.OVER_BUDGET: Cause(CauseRole.SIZE, "the context had used up its budget"),
    Code.TOOL_OUTPUT_SHARE: Cause(CauseRole.SIZE, "tool output was most of the context"),
    Code.UNMARKED_FAILURE: Cause(CauseRole.WEAKNESS, "a failed call read like a result"),
}

ORDER = {code: place for place, code in enumerate(CAUSES)}


def extent(code: Code, record: TurnRecord) -> float:
    """How bad a lasting finding about size is on this turn, so that a report can show its worst. 0 for other codes."""
    if code is Code.TOOL_OUTPUT_SHARE:
        return record.tokens.tool_output / max(record.tokens.estimated, 1)
    if code in (Code.OVER_BUDGET, Code.INSTRUCTION_DILUTION):
        return record.tokens.size(record.partial) / max(record.budget.usable, 1)
    return 0
