"""A reply was cut off, even if the upstream calls it finished.

Details: the cause may be a token limit, a time limit, a filter, or a stream that just stops. A "finished" reply counts
if it used exactly its output limit and ends in mid-sentence, if its JSON or tool arguments stop short, or if it ends
inside a code block or on a word such as "the". With stop sequences in the request, the text alone proves nothing.

Why it matters: the agent goes on with half an answer, or half a tool call.

Fix: raise the request's output limit, or ask for less at once. For a broken stream, check the time-outs on the way.

Not reported: a request for at most one token, which only warms the prompt cache, or a client that hangs up.
"""

import re
from collections.abc import Iterator

import msgspec

from rotgauge.checks.detectors.refusals import failure_code
from rotgauge.checks.detectors.words import any_of
from rotgauge.checks.wording import counted
from rotgauge.model.context import Context, Kind
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SMALLEST_LIMIT = 16
"""Under this, a label or a number may fill the limit exactly."""
_TAIL = 200
_LAST_WORD = 30
_MID_SENTENCE = re.compile(r"[\w,]\s*\Z")
_OPEN_END = re.compile(rf"(?:,| {any_of('never_last')}) ?\Z")
_UNFINISHED = re.compile(rf"(?:,? \w+){{3}}(?:,|,? {any_of('never_last')}) ?\Z")
_FENCE = re.compile(r"^ *```+(\w*)", re.MULTILINE)
_RAISE_LIMIT = "Raise the request's output limit, or ask for less at once."
_DISTRUST_LABEL = "Check the output limit of the server and of any gateway, and have the agent retry such a reply."


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply = turn.reply
    if reply is None or turn.context.is_cache_warmup or (cut := _cut(turn, reply)) is None:
        return
    last_line = reply.text.rpartition("\n")[2][:1000]
    yield Finding(
        Code.REPLY_TRUNCATED,
        Severity.WARNING,
        *cut,
        (Evidence(None, last_line or None),) if reply.text else (),
        truncations=(Truncation(TruncationKind.REPLY),),
    )


def _cut(turn: Turn, reply: Reply) -> tuple[str, str] | None:
    """How the reply was cut, and the fix."""
    if reply.stop is Stop.LENGTH:
        return _by_limit(reply, turn.context.max_output)
    if failure_code(turn) is Code.REPLY_TRUNCATED:
        return (
            "The reply was cut off: its stream stopped with no ending.",
            "Have the agent retry a stream that has no ending, and check the time-outs of gateways on the way.",
        )
    if reply.stop is Stop.INCOMPLETE:
        return "The reply was cut off: the upstream says that it stopped early.", "Retry, or ask for less at once."
    if reply.stop is Stop.REFUSAL and " " in reply.text and _MID_SENTENCE.search(reply.text[-_TAIL:]):
        return "The reply was cut off by the upstream's content filter.", "Have the agent treat this as a refusal."
    if reply.stop not in (Stop.END, Stop.TOOL_CALLS):
        return None
    if sign := _sign_of_a_cut(reply, turn.context):
        return f"The reply is labelled as finished, but was cut off: {sign}.", _DISTRUST_LABEL
    return None


def _by_limit(reply: Reply, limit: int | None) -> tuple[str, str]:
    used = reply.usage.output
    message = "The reply was cut off" + (f" after {counted(used, 'token')}" if used else "")
    if reply.tools_called:
        message += ", in a tool call"
    elif not reply.text:
        message += ", before any text"
    message += ". The request sets no output limit." if limit is None else f". The request allows {limit:,}."
    if limit is None:
        return message, "Set an output limit above the server's default, or ask for less at once."
    if used and 2 * used < limit:
        fix = "The server stopped well short of that limit: shorten the context, or raise the server's own limit."
        return message, fix
    return message, _RAISE_LIMIT


def _sign_of_a_cut(reply: Reply, context: Context) -> str | None:
    calls = [block for message in reply.messages for block in message.blocks if block.kind is Kind.TOOL_CALL]
    if calls and _stops_short(calls[-1].text):
        return "the arguments of its tool call stop short"
    text, used = reply.text, reply.usage.output
    if reply.stop is Stop.TOOL_CALLS:
        return None
    is_full = used and used == context.max_output and used >= _SMALLEST_LIMIT
    if is_full and (not text or _MID_SENTENCE.search(text[-_TAIL:])):
        return f"it used all of the {used:,} tokens that the request allows"
    if context.has_stop_sequences:
        return None
    if _stops_short(text):
        return "its JSON stops short"
    fences = _FENCE.findall(text) if "```" in text else []
    if len(fences) % 2 and fences[-1] and not text.rstrip().endswith("```"):
        return "it ends inside a code block"
    if _OPEN_END.search(text[-_LAST_WORD:]) and _UNFINISHED.search(text[-_TAIL:]):
        return "it ends in mid-sentence"
    return None


def _stops_short(text: str) -> bool:
    """It is valid JSON as far as it goes, and has no end."""
    if not re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return "truncated" in str(error)
    return False
