"""A failed tool call looks like a normal result: its only sign is `{"ok": false}`, a 4xx body or an exit code.

Why it matters: the model may later take the failed attempt for one that worked. rotgauge cannot see whether it does.

Fix: open a failed result with a line that says that it failed and why, or set the API's error flag.

Not reported: a result that has the error flag or opens with an error, or a file that merely contains the word "error".
"""

from collections.abc import Iterator

from rotgauge.checks.detectors import failures
from rotgauge.checks.wording import counted
from rotgauge.model.context import Context, Message, found_in
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import combine
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3


def prepare(context: Context) -> None:
    for message in context.messages:
        message.fact(failures)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    entries = turn.entries
    found = [(at, one) for at, failed in found_in(entries.stretches, failures) for one in failed if not one.marked]
    if not found:
        return
    place, latest = found[-1]
    reads = "reads like a result. Its" if len(found) == 1 else "read like results. The latest one's"
    yield Finding(
        Code.UNMARKED_FAILURE,
        Severity.INFO,
        f"{counted(len(found), 'failed call')} in this context {reads} only sign is {latest.reason}.",
        'Open a failed result with a line such as "Error: this attempt failed, because …", or set its error flag.',
        tuple(Evidence(entries[at].item, failure.quote) for at, failure in reversed(found[-_SHOWN:])),
        subject=combine(entries[place].message.fact(_call_ids)[latest.block], latest.quote),
    )


def _call_ids(message: Message) -> tuple[str | None, ...]:
    return tuple([block.call_id for block in message.blocks])
