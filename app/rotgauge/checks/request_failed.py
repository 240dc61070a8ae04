"""The upstream refused the request, or broke it off. The finding gives the status, and quotes the upstream's reason.

A fault that may pass, such as a 429, is `info` until three requests have failed in a row.

Details: a 4xx warns at once, since the same request will fail again, and so does an answer with status 200 that is not
a reply. A fault that may pass (408, 429, 5xx, or "overloaded" at the start of a stream) is `info` until three requests
of the conversation have failed in a row. A client that hangs up is no failure. A failure that has a code of its own is
reported under that alone: `context-overflow`, `image-limit`, `upstream-truncated` or `reply-truncated`.

Why it matters: the model did not answer, and an agent that hides the error goes on without this step.
Fix: for a 4xx, correct the key, the model's name or the request. For the rest, retry with a growing delay.
"""

from collections.abc import Iterator
from http import HTTPStatus

from rotgauge.checks.detectors.refusals import failure_code
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.reply import Reply
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_IN_A_ROW = 3
_TEMPORARY = pattern("temporary")
_PHRASES = {status.value: f" ({status.phrase})" for status in HTTPStatus}
_RETRY = "Retry with a growing delay. If it goes on, check the upstream's status and the network on the way to it."
_FIXES = {
    401: "Check the API key, and that it is for this upstream.",
    402: "Check the account's balance.",
    403: "Check that the API key may use this model.",
    404: "Check the model's name, and the upstream's URL and path.",
    413: "Send a smaller request: drop old images and files, or raise the limit of whatever refused it.",
    429: "Send requests more slowly, or raise the account's rate limit or quota.",
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply = turn.reply
    if reply is None or failure_code(turn) is not Code.REQUEST_FAILED:
        return
    status, in_a_row, may_pass = reply.status, turn.failed_requests + 1, _may_pass(reply)
    if status >= 300:
        message = f"The request failed with status {status}{_PHRASES.get(status, '')}."
    elif reply.error:
        message = f"The upstream answered with status {status}, and then sent an error."
    else:
        message = f"The upstream answered with status {status}, but what it sent was empty, unfinished or not a reply."
    if in_a_row > 1:
        message += f" That is {in_a_row:,} failures in a row."
    yield Finding(
        Code.REQUEST_FAILED,
        Severity.INFO if may_pass and in_a_row < _IN_A_ROW else Severity.WARNING,
        message,
        _FIXES.get(
            status, _RETRY if may_pass or status < 400 else "Correct the request as the upstream's reason says."
        ),
        (Evidence(None, reply.error),) if reply.error else (),
        subject=status,
    )


def _may_pass(reply: Reply) -> bool:
    """A retry, or following the redirect, may well succeed."""
    if reply.status < 300:
        return not reply.text and bool(_TEMPORARY.search(reply.error or ""))
    return not 400 <= reply.status < 500 or reply.status in (408, 429)
