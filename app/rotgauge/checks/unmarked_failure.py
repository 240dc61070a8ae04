"""A failed call reads like a result, as `{"ok": false}`, a 4xx body or a non-zero exit code does.

A result with the API's error flag is left alone, and so is one that opens by saying that it failed. Only a result's
outer fields and its first and last lines count, so a file that holds the word "error" is no failure. Whether the model
then builds on a rejected result is not detected.

Why it matters: a failed attempt stays in the context, and the model may later take it for something that worked.
Fix: open a failed result with a line that says that it failed and why, or set the API's error flag.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors import failures
from rotgauge.checks.wording import counted
from rotgauge.model.context import Context
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import combine
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3


def prepare(context: Context) -> None:
    for message in context.messages:
        message.fact(failures)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    found = [(e, one) for e, failed in entries_with(turn.entries, failures) for one in failed if not one.marked]
    if not found:
        return
    entry, latest = found[-1]
    reads = "reads like a result. Its" if len(found) == 1 else "read like results. The latest one's"
    yield Finding(
        Code.UNMARKED_FAILURE,
        Severity.INFO,
        f"{counted(len(found), 'failed call')} in this context {reads} only sign is {latest.reason}.",
        'Open a failed result with a line such as "Error: this attempt failed, because …", or set its error flag.',
        tuple(Evidence(entry.item, failure.quote) for entry, failure in reversed(found[-_SHOWN:])),
        subject=combine(entry.message.blocks[latest.block].call_id, latest.quote),
    )
