"""The checks: pure functions from a turn to findings.

Each check is one file, and one line in the lists here. Its module docstring is its entry in docs/checks.md.
"""

from collections.abc import Callable, Iterator
from inspect import getdoc
from types import ModuleType

from msgspec import Struct

from rotgauge.checks import (
    attachment_missing,
    buried_fact,
    cache_prefix_broken,
    compaction_loss,
    context_overflow,
    decision_reversed,
    essential_dropped,
    format_not_enforced,
    history_compacted,
    history_duplicated,
    history_order,
    image_dropped,
    image_limit,
    image_order,
    instruction_conflict,
    instruction_dilution,
    invalid_tool_call,
    language_changed,
    newest_image_dropped,
    newest_message_dropped,
    orphaned_tool_call,
    over_budget,
    reasoning_dropped,
    repeated_action,
    repeated_failure,
    reply_truncated,
    request_failed,
    rule_broken,
    stale_reply,
    tool_output_share,
    tool_output_truncated,
    unknown_content,
    unmarked_failure,
    unused_tools,
    upstream_truncated,
)
from rotgauge.model.context import Context
from rotgauge.model.findings import Code, Finding
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

__all__ = [
    "AFTER_REPLY",
    "JUDGES_CHECKS",
    "REPLY_CHECKS",
    "REQUEST_CHECKS",
    "Check",
    "prepare",
]


class Check(Struct, frozen=True):
    """One check: its code, its function and its entry in the manual."""

    code: Code
    run: Callable[[Turn, Settings], Iterator[Finding]]
    doc: str
    scan: Callable[[Context], None] | None = None
    """A module's `prepare`, if it has one: the work on new text, done ahead."""
    prose: bool = False
    """It needs the turn's prose, rules or activity, so a skimmed turn goes without it. It must count no loss."""
    verdicts: bool = False
    """A check of the request that reads `turn.rulings`. It runs again after a reply that broke a rule."""


def _check(code: Code, module: ModuleType, *, prose: bool = False, verdicts: bool = False) -> Check:
    return Check(code, module.check, getdoc(module) or "", getattr(module, "prepare", None), prose, verdicts)


REQUEST_CHECKS = (
    _check(Code.NEWEST_IMAGE_DROPPED, newest_image_dropped),
    _check(Code.IMAGE_DROPPED, image_dropped),
    _check(Code.IMAGE_ORDER, image_order),
    _check(Code.IMAGE_LIMIT, image_limit),
    _check(Code.NEWEST_MESSAGE_DROPPED, newest_message_dropped),
    _check(Code.ESSENTIAL_DROPPED, essential_dropped),
    _check(Code.ATTACHMENT_MISSING, attachment_missing),
    _check(Code.HISTORY_ORDER, history_order),
    _check(Code.HISTORY_DUPLICATED, history_duplicated),
    _check(Code.INSTRUCTION_CONFLICT, instruction_conflict, prose=True),
    _check(Code.TOOL_OUTPUT_SHARE, tool_output_share, verdicts=True),
    _check(Code.OVER_BUDGET, over_budget, verdicts=True),
    _check(Code.TOOL_OUTPUT_TRUNCATED, tool_output_truncated),
    _check(Code.HISTORY_COMPACTED, history_compacted),
    _check(Code.COMPACTION_LOSS, compaction_loss, prose=True),
    _check(Code.INSTRUCTION_DILUTION, instruction_dilution, prose=True, verdicts=True),
    _check(Code.BURIED_FACT, buried_fact, prose=True),
    _check(Code.UNMARKED_FAILURE, unmarked_failure, prose=True),
    _check(Code.REPEATED_FAILURE, repeated_failure, prose=True),
    _check(Code.REPEATED_ACTION, repeated_action, prose=True),
    _check(Code.FORMAT_NOT_ENFORCED, format_not_enforced, prose=True, verdicts=True),
    _check(Code.ORPHANED_TOOL_CALL, orphaned_tool_call),
    _check(Code.CACHE_PREFIX_BROKEN, cache_prefix_broken),
    _check(Code.UNUSED_TOOLS, unused_tools),
)

REPLY_CHECKS = (
    _check(Code.CONTEXT_OVERFLOW, context_overflow),
    _check(Code.UPSTREAM_TRUNCATED, upstream_truncated),
    _check(Code.REPLY_TRUNCATED, reply_truncated),
    _check(Code.RULE_BROKEN, rule_broken, prose=True),
    _check(Code.STALE_REPLY, stale_reply, prose=True),
    _check(Code.LANGUAGE_CHANGED, language_changed, prose=True),
    _check(Code.REQUEST_FAILED, request_failed),
    _check(Code.INVALID_TOOL_CALL, invalid_tool_call),
    _check(Code.REASONING_DROPPED, reasoning_dropped),
    _check(Code.UNKNOWN_CONTENT, unknown_content),
)

JUDGES_CHECKS = (_check(Code.DECISION_REVERSED, decision_reversed),)
"""Only the judge finds these (`judge/reviews.py`). They are listed for the manual."""

AFTER_REPLY = (
    *REPLY_CHECKS,
    Check(Code.IMAGE_LIMIT, image_limit.check_reply, ""),
    Check(Code.REPEATED_ACTION, repeated_action.check_reply, "", prose=True),
)
"""All that runs once the reply is known. Two checks of the request have a second part for it."""

_SCANS = tuple((check.scan, check.prose) for check in (*REQUEST_CHECKS, *REPLY_CHECKS) if check.scan)


def prepare(context: Context, *, skim: bool = False) -> None:
    """Scan the messages that are new, so that the checks need not. Any thread may call this."""
    for scan, prose in _SCANS:
        if not (skim and prose):
            scan(context)
