"""The upstream refused the request as too long, with an error status or in mid-stream.

So are a request of too many bytes, and a window that filled while the model wrote its reply.

Why it matters: the turn failed, and later ones will fail too until the history is shorter.

Fix: trim or summarise the history before it reaches the limit. Set `--usable-budget` to be warned in time.
"""

import re
from collections.abc import Iterator

from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_ABOUT_TOKENS = re.compile(r"token|context|too long", re.IGNORECASE)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply = turn.reply
    if reply is None or reply.stop is not Stop.OVERFLOW:
        return
    yield Finding(
        Code.CONTEXT_OVERFLOW,
        Severity.ERROR,
        *_what_happened(turn, reply),
        (Evidence(None, reply.error),) if reply.error else (),
        truncations=(Truncation(TruncationKind.OVERFLOW),),
    )


def _what_happened(turn: Turn, reply: Reply) -> tuple[str, str]:
    """The message and the fix."""
    if reply.status == 413 and not _ABOUT_TOKENS.search(reply.error or ""):
        message = f"The upstream refused the request for its size in bytes: {turn.request_bytes:,}."
        return message, "Send a smaller request: drop old images and files, or give them by URL or file id."
    estimate = turn.tokens.estimated + turn.added_tokens
    stated = reply.stated_tokens or reply.usage.input
    size = f"{stated:,}" if stated else f"{'over' if turn.partial else 'about'} {estimate:,}"
    fix = "Trim or summarise the history before it reaches the limit."
    if reply.status == 200 and reply.messages and not reply.error:
        return f"The context window filled during the reply, which was cut off. The request had {size} tokens.", fix
    message = f"The upstream refused the context as too long: {size} tokens"
    if reply.stated_limit:
        message += f", against its limit of {reply.stated_limit:,}"
    message += "."
    wanted = turn.context.max_output
    if wanted and reply.stated_limit and (stated or estimate) <= reply.stated_limit < (stated or estimate) + wanted:
        message += f" The limit also has to hold the {wanted:,} tokens that the request allows for the reply."
        fix = "Lower the request's output limit, or trim the history."
    return message, fix
