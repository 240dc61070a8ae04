"""Messages, the system prompt or attachments are in the request more than once.

Details: a second copy of one of the model's replies warns at once. A doubled question, a system prompt that is added
again, and attachments that pile up warn on the second turn in a row.

Why it matters: the context grows much faster than the conversation, and the model learns to repeat itself.

Fix: add each message to the history once, and in one place.

Not reported: a user or a model that really says the same again, a repeated reminder, and a picture that comes twice.
"""

from collections.abc import Iterator

from rotgauge.checks.mistakes import Wordings, report
from rotgauge.model.assembly import Mistake
from rotgauge.model.findings import Code, Finding
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_WORDINGS: Wordings = {
    Mistake.HISTORY_TWICE: (
        "The request holds extra copies of {messages} of turn {before}. "
        "The agent seems to add its whole history, or a reply, to a list that already has it.",
        "Append only the new messages. With a checkpointer or a stored conversation, send only those.",
    ),
    Mistake.QUESTION_TWICE: (
        "The user's message is in the request twice, as it was last time. "
        "The agent seems to store it, load the history, and then add it again.",
        "Add the question once: to the stored history or to the request.",
    ),
    Mistake.PROMPT_TWICE: (
        "The system prompt is in the request {n} times. The agent seems to add it to its stored history on every turn.",
        "Put the system prompt before a copy of the history: [system, *history], not history.insert(0, system).",
    ),
    Mistake.ATTACHMENTS_TWICE: (
        "The request holds {n} extra copies of images or documents. "
        "The agent seems to attach all of them to each new message, while the older messages keep theirs.",
        "Attach only the new ones, or take them out of the older messages.",
    ),
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    yield from report(turn, Code.HISTORY_DUPLICATED, _WORDINGS)
