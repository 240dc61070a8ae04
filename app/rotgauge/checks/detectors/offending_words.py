"""Finds the words of a reply that break a rule about its text."""

from rotgauge import privacy
from rotgauge.model.rules import Rule, Verdict
from rotgauge.model.turn import Turn
from rotgauge.rules.registry import BY_NAME
from rotgauge.rules.reply_text import ReplyText
from rotgauge.text import sentences

_MOST_TESTED = 40
_LONGEST = 20_000


def offending_words(rule: Rule, turn: Turn) -> str | None:
    """The first sentence that breaks the rule where others keep it. Failing that, the reply as a whole is at fault."""
    kind = BY_NAME.get(rule.kind)
    if kind is None or kind.tests_calls or rule.constraint is None or turn.reply is None:
        return None
    reply = ReplyText(turn.reply, turn.context)
    # Masked before it is split, since half a key matches no pattern.
    if rule.kind == "ends-with":
        return next(reversed(sentences.split(privacy.mask(reply.text[-_LONGEST:]))), None)
    parts = sentences.split(privacy.mask(reply.without_code[:_LONGEST]))[:_MOST_TESTED]
    broken = []
    for part in parts:
        alone = ReplyText(turn.reply, turn.context)
        alone.full_text = part
        if kind.verify(rule.constraint, alone)[0] is Verdict.BROKEN:
            broken.append(part)
    return broken[0] if 0 < len(broken) < len(parts) else reply.text or None
