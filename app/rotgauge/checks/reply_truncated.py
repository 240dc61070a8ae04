"""A reply was stopped by its token limit.

A request for no token or for one, which only warms the prompt cache, is left alone.

Why it hurts: the agent goes on with half an answer, or half a tool call.
Fix: raise the request's output limit, or ask for less at once.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.reply import Stop
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply, limit = turn.reply, turn.context.max_output
    if reply is None or reply.stop is not Stop.LENGTH or turn.context.is_cache_warmup:
        return
    used, text = reply.usage.output, reply.text
    message = "The reply was cut off" + (f" after {counted(used, 'token')}" if used else "")
    if reply.tools_called:
        message += ", in a tool call"
    elif not text:
        message += ", before any text"
    message += ". The request sets no output limit." if limit is None else f". The request allows {limit:,}."
    fix = "Raise the request's output limit, or ask for less at once."
    if limit is None:
        fix = "Set an output limit above the server's default, or ask for less at once."
    elif used and 2 * used < limit:
        fix = "The server stopped well short of that limit: shorten the context, or raise the server's own limit."
    yield Finding(
        Code.REPLY_TRUNCATED,
        Severity.WARNING,
        message,
        fix,
        (Evidence(None, text.rpartition("\n")[2][:1000] or None),) if text else (),
        truncations=(Truncation(TruncationKind.REPLY),),
    )
