"""A tool call that failed was made again with nothing changed, and failed in the same way.

Details: calls that are written as text, such as XML or a shell block, count too. One more attempt is allowed after the
user has spoken, or after a transient error such as a rate limit.

Why it matters: each failed attempt stays in the context as an example, and makes the next one more likely.

Fix: have the tool's error say what to change, and stop the agent after the second equal failure.

Not reported: a retry after any successful call that may have changed something, such as a test after an edit.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.repeated_failures import repeated_failures
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    limit = settings.checks.repeated_failure_attempts
    for repeat in repeated_failures(turn.entries, turn.change.first_new, limit)[:1]:
        yield Finding(
            Code.REPEATED_FAILURE,
            Severity.WARNING,
            f"The same call has failed {repeat.attempts} times in the same way, with nothing changed in between.",
            "Have the tool's error say what to change, and stop the agent from retrying an unchanged call.",
            (
                Evidence(turn.entries[repeat.call_entry].item, repeat.call.quote),
                Evidence(turn.entries[repeat.result_entry].item, repeat.failure.quote),
            ),
            subject=repeat.loop,
        )
