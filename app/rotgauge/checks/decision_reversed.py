"""The agent goes back on something that was settled, or asks about it again, although nobody asked for that.

Only the [judge](judge.md#replies-and-summaries) finds this, with `--judge-replies`. The finding quotes the words that
settled the matter, and the reply.

Why it matters: the user must say the same thing twice, or gets what they had turned down. It is an early sign that the
model no longer uses the start of its context.

Fix: keep decisions near the end of the context (`--remedy ledger --ledger-when always`), or shorten the context.

Not reported: a change that the user asked for or that the reply explains by new facts, a recap, or a confirmation.
"""

from collections.abc import Iterator

from rotgauge.model.findings import Finding
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

MESSAGE = "the reply goes back on something that was settled"
FIX = "Keep decisions near the end of the context (--remedy ledger --ledger-when always), or shorten the context."


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    """Plain code cannot find this. `judge/reviews.py` makes the finding, and this module gives its words."""
    return iter(())
