"""Messages are in another order than that in which they were said.

Why it matters: answers stand before their questions, and the model takes an old message for the latest.

Fix: send the history oldest first. Reverse the rows of a newest-first query, and sort by a sequence number.

Not reported: a note or a task that the agent moves to the end of each request, and the order of parallel tool results.
"""

from collections.abc import Iterator

from rotgauge.checks.mistakes import Wordings, report
from rotgauge.model.assembly import Mistake
from rotgauge.model.findings import Code, Finding
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_WORDINGS: Wordings = {
    Mistake.REVERSED: (
        "The reply of turn {before} stands before the older messages. "
        "The agent seems to send its history newest first.",
        "Reverse the messages after you fetch the newest: rows[::-1] after ORDER BY ... DESC.",
    ),
    Mistake.SHUFFLED: (
        "The messages are in another order than on turn {before}. "
        "The agent seems to sort them by something other than the order in which they were said.",
        "Sort by a sequence number. Look for equal timestamps, ids that are sorted as text, or a set.",
    ),
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    yield from report(turn, Code.HISTORY_ORDER, _WORDINGS)
