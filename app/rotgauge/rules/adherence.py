"""Tests one reply against the rules in force."""

from rotgauge.model.context import Context, Role
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.rules import Rule, Rulebook, Ruling
from rotgauge.rules.kinds import BY_NAME
from rotgauge.rules.kinds.base import Result, unchecked
from rotgauge.rules.reply_text import ReplyText


def verify(rulebook: Rulebook, reply: Reply, context: Context) -> tuple[Ruling, ...]:
    """One ruling for each rule, in the rulebook's order."""
    if not rulebook.rules:
        return ()
    answer = ReplyText(reply, context)
    return tuple(Ruling(rule, *_test(rule, answer)) for rule in rulebook.rules)


def _test(rule: Rule, answer: ReplyText) -> Result:
    if rule.overruled:
        return unchecked("the rule lost a conflict")
    if rule.conditional or rule.constraint is None:
        return unchecked("the rule may not apply to this reply")
    kind, reply, messages = BY_NAME[rule.kind], answer.reply, answer.context.messages
    if reply.stop not in (Stop.END, Stop.TOOL_CALLS):
        return unchecked("the reply was cut off, refused or failed")
    if not kind.tests_calls:
        if reply.stop is Stop.TOOL_CALLS or answer.calls_tools or not answer.text:
            return unchecked("the reply is not the final answer")
        if messages and messages[-1].role is Role.ASSISTANT:
            return unchecked("the reply continues text that the request began")
    result = kind.verify(rule.constraint, answer)
    return unchecked("the reply is a refusal") if answer.is_refusal else result
