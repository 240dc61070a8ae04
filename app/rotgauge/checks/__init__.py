"""Pure functions from a turn to findings. A check is one file, whose docstring is its page, and one line here."""

from collections.abc import Callable, Iterator
from inspect import getdoc
from types import ModuleType

from msgspec import Struct

from rotgauge.checks import (
    context_overflow,
    image_dropped,
    image_limit,
    image_order,
    instruction_conflict,
    newest_image_dropped,
    over_budget,
    reply_truncated,
    rule_broken,
    tool_output_share,
    tool_output_truncated,
    upstream_truncated,
)
from rotgauge.model.context import Context
from rotgauge.model.findings import Code, Finding
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

__all__ = ["REPLY_CHECKS", "REQUEST_CHECKS", "Check", "prepare"]


class Check(Struct, frozen=True):
    code: Code
    run: Callable[[Turn, Settings], Iterator[Finding]]
    doc: str


def _check(code: Code, module: ModuleType) -> Check:
    return Check(code, module.check, getdoc(module) or "")


REQUEST_CHECKS = (
    _check(Code.NEWEST_IMAGE_DROPPED, newest_image_dropped),
    _check(Code.IMAGE_DROPPED, image_dropped),
    _check(Code.IMAGE_ORDER, image_order),
    _check(Code.IMAGE_LIMIT, image_limit),
    _check(Code.INSTRUCTION_CONFLICT, instruction_conflict),
    _check(Code.TOOL_OUTPUT_SHARE, tool_output_share),
    _check(Code.OVER_BUDGET, over_budget),
    _check(Code.TOOL_OUTPUT_TRUNCATED, tool_output_truncated),
)

REPLY_CHECKS = (
    _check(Code.CONTEXT_OVERFLOW, context_overflow),
    _check(Code.UPSTREAM_TRUNCATED, upstream_truncated),
    _check(Code.REPLY_TRUNCATED, reply_truncated),
    _check(Code.RULE_BROKEN, rule_broken),
)


def prepare(context: Context) -> None:
    """Scan the messages that are new, so that the checks need not. Any thread may call this."""
    for message in context.messages:
        message.fact(tool_output_truncated.cuts)
