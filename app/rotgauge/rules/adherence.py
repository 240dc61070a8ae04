"""Tests one reply against the rules in force."""

from collections.abc import Sequence

from rotgauge.model.context import Role
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.rules import Rule, Ruling
from rotgauge.model.turn import Turn
from rotgauge.rules.actions.verdicts import ReplyActions, verdict_on
from rotgauge.rules.kinds.base import Result, unchecked
from rotgauge.rules.registry import BY_NAME
from rotgauge.rules.reply_text import ReplyText
from rotgauge.settings import Settings


def verify_turn(turn: Turn, reply: Reply, rules: Sequence[Rule], settings: Settings) -> tuple[Ruling, ...]:
    """One ruling for each rule, about text or about actions, in their order."""
    done = ReplyActions(turn, reply, settings)
    text = ReplyText(reply, turn.context)
    return tuple(
        verdict_on(rule, done)
        if rule.kind not in BY_NAME and rule.is_tested
        else Ruling(rule, *verify_text(rule, text))
        for rule in rules
    )


def verify_text(rule: Rule, reply: ReplyText) -> Result:
    """The verdict on a rule about the text of a reply. Any other rule is `unchecked`."""
    if rule.constraint is None or not rule.is_tested or rule.kind not in BY_NAME:
        return unchecked(rule.why_untested or "the reply's actions were not read")
    kind, messages = BY_NAME[rule.kind], reply.context.messages
    if reply.stop not in (Stop.END, Stop.TOOL_CALLS):
        return unchecked("the reply was cut off, refused or failed")
    if not kind.tests_calls:
        if reply.stop is Stop.TOOL_CALLS or reply.calls_tools or not reply.text:
            return unchecked("the reply is not the final answer")
        if messages and messages[-1].role is Role.ASSISTANT:
            return unchecked("the reply continues text that the request began")
    if reply.is_enforced_json and not kind.tests_json:
        return unchecked("the request enforces JSON")
    result = kind.verify(rule.constraint, reply)
    return unchecked("the reply is a refusal") if reply.is_refusal else result
