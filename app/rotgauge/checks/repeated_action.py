"""The agent is in a loop: it takes the same step, or the same cycle of steps, and gets the same results.

Details: a step is one reply's calls, native or written as text, with their results and images. They may fail or
succeed, and a compaction may stand between the rounds. Times in a result are ignored. Where every result is a bare
"OK", two more rounds are allowed. Polling is no loop: a call that waits or sleeps, or a result that says that the work
is still going on. The count starts again when the user speaks. A loop that `repeated-failure` reports is not reported
here.

It also warns when, just after a summary, a reply makes a call that had already changed something, such as a payment.
That needs a tool whose name shows such an effect, or a call that served an earlier request of the user's.

Why it matters: each round costs tokens, changes nothing, and stays in the context as an example to follow.
Fix: stop the agent when a step comes a third time, and have summaries say what is already done.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.loops import loop_in, redone_calls
from rotgauge.checks.detectors.steps import steps_in
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_ROUNDS = 3
_LOOKED_BACK = 40
_QUOTED = 3


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    loop = loop_in(turn.activity.exchanges, _ROUNDS)
    if loop is None:
        return
    if loop.length == 1:
        message = f"The agent has taken the same step {loop.rounds} times in a row, with the same result."
    else:
        message = f"The agent is in round {loop.rounds} of the same {loop.length} steps, with the same results."
    fix = "Stop the agent when a step comes again with the same result, and tell it what it has already tried."
    steps = [step for step in steps_in(turn.entries, max(len(turn.entries) - _LOOKED_BACK, 0)) if step.calls]
    if turn.was_compacted and len(steps) <= loop.length * (loop.rounds - 1):
        message += " A compaction took the earlier rounds out of its context."
        fix = "Have the summary say what was read and done, and leave more room after it, so that the agent can go on."
    evidence = [Evidence(turn.entries[step.entry].item, step.calls[0].quote) for step in steps[-loop.length :]]
    yield Finding(Code.REPEATED_ACTION, Severity.WARNING, message, fix, tuple(evidence[-_QUOTED:]), loop.key)


def check_reply(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if calls := redone_calls(turn):
        yield Finding(
            Code.REPEATED_ACTION,
            Severity.WARNING,
            f"The reply makes a call that had already succeeded before the summary at turn "
            f"{turn.activity.summarised_at:,}, so finished work is being done again.",
            "Have the summary say which requests are finished, and keep each kept request's answer beside it.",
            tuple(Evidence(None, call.quote) for call in calls[:_QUOTED]),
            calls[0].key,
        )
