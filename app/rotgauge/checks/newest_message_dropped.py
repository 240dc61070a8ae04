"""The latest question, reply or exchange did not reach the model.

Details: it warns when two questions in a row come after the same old messages, when two replies in a row are left out,
when the history runs one exchange late, and when the request ends on the model's own last reply. It also warns when an
answered request comes a fourth time, or a second time if it ends on a reply.

Why it matters: nothing fails. The model forgets what was just said, or answers the question before.

Fix: keep the newest messages, `messages[-n:]`, and store each message before the request is built.

Not reported: a window that drops its oldest messages, a rewind, an edited question, two regenerated replies (the second
is a notice), as many samples of a request as the conversation has drawn before, a request for a title or a summary, a
fixed set of examples, and many questions about one document.
"""

from collections.abc import Iterator

from rotgauge.checks.mistakes import Wordings, report
from rotgauge.model.assembly import Mistake
from rotgauge.model.findings import Code, Finding, TruncationKind
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_KEEP_NEWEST = (
    "Keep the newest: messages[-{n}:], not messages[:{n}]. In SQL, ORDER BY ... DESC before LIMIT, then reverse the "
    'rows. In LangChain, trim_messages(strategy="last").'
)
_WORDINGS: Wordings = {
    Mistake.FROZEN_HISTORY: (
        "The question and answer of turn {before} are not in the request, and neither is the exchange before them. "
        "The agent seems to keep its oldest {messages}.",
        _KEEP_NEWEST,
    ),
    Mistake.FROZEN_REQUEST: (
        "The same {messages} came again after they had been answered, with nothing new. "
        "Unless the reply is being regenerated, the agent keeps its oldest messages and cuts off the newest.",
        _KEEP_NEWEST,
    ),
    Mistake.ENDS_ON_REPLY: (
        "The request ends on the model's reply of turn {before}, with no new user message after it. "
        "The agent seems to build the request before it stores the newest message, so answers come one turn late.",
        "Store the user's message first, and then read the history.",
    ),
    Mistake.REPLY_MISSING: (
        "The model's reply of turn {before} is not in the request, and the one before was left out too. "
        "The agent seems not to store replies, or to cut off the last message.",
        "Add each reply to the history before the next request. Look for a slice that ends in -1.",
    ),
    Mistake.HISTORY_LAGS: (
        "The history runs one exchange late: each question and its answer reach the model only two turns on. "
        "The agent seems to read its history before the last exchange is saved.",
        "Wait for the history to be saved before the next request. Look for a slice that ends in -2.",
    ),
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    yield from report(turn, Code.NEWEST_MESSAGE_DROPPED, _WORDINGS, TruncationKind.NEWEST_MESSAGE)
