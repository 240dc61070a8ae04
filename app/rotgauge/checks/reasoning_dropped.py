"""The provider says that it withheld earlier reasoning from the model. It is always `info`.

Why it matters: the model goes on without the plans that it made in that reasoning, and no error says so.

Fix: send the history back unedited, to the same model and under the same account and end user.

Not reported: reasoning that the provider drops as a matter of course when the user speaks again.
"""

from collections.abc import Iterator

from rotgauge.checks.wording import counted
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if turn.reply and (reasons := turn.reply.reasoning_dropped):
        yield Finding(
            Code.REASONING_DROPPED,
            Severity.INFO,
            f"The provider withheld {counted(len(reasons), 'block')} of earlier reasoning from the model.",
            "Send the history back unedited, to the same model and under the same account and end user.",
            (Evidence(None, ", ".join(dict.fromkeys(reasons))),),
        )
