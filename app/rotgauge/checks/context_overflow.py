"""The upstream refused the request as too long, with an error status or in mid-stream.

Why it matters: the turn failed, and later ones will fail too until the history is shorter.

Fix: trim or summarise the history before it reaches the limit. Set `--usable-budget` to be warned in time.
"""

from collections.abc import Iterator

from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.reply import Stop
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply = turn.reply
    if reply is None or reply.stop is not Stop.OVERFLOW:
        return
    estimate = turn.tokens.estimated + turn.added_tokens
    stated = reply.stated_tokens or reply.usage.input
    size = f"{stated:,}" if stated else f"{'over' if turn.partial else 'about'} {estimate:,}"
    message = f"The upstream refused the context as too long: {size} tokens"
    if reply.stated_limit:
        message += f", against its limit of {reply.stated_limit:,}"
    message += "."
    fix = "Trim or summarise the history before it reaches the limit."
    wanted = turn.context.max_output
    if wanted and reply.stated_limit and (stated or estimate) <= reply.stated_limit < (stated or estimate) + wanted:
        message += f" The limit also has to hold the {wanted:,} tokens that the request allows for the reply."
        fix = "Lower the request's output limit, or trim the history."
    yield Finding(
        Code.CONTEXT_OVERFLOW,
        Severity.ERROR,
        message,
        fix,
        (Evidence(None, reply.error),) if reply.error else (),
        truncations=(Truncation(TruncationKind.OVERFLOW),),
    )
