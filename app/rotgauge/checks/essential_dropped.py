"""Something that this turn rests on has left the context.

That is the system prompt, the request that a tool loop is working on, a skill that was loaded for the current task, the
tool calls behind the last answer, or a document or image that the user asks about. A document or a skill that leaves
with no sign that it is still needed is a notice.

Why it matters: the model goes on without it, and makes up what is missing.

Fix: pin the system prompt, the task and loaded skills outside the window, and keep tool calls with their answers.

Not reported: a chat whose first messages slide out, a summary in place of the task, retrieved text that is replaced on
each turn, and the tool calls of older answers.
"""

from collections.abc import Iterator

from rotgauge.checks.mistakes import Wordings, report
from rotgauge.model.assembly import Mistake
from rotgauge.model.findings import Code, Finding, TruncationKind
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_WORDINGS: Wordings = {
    Mistake.PROMPT_GONE: (
        "The system prompt of turn {before} is gone. The agent seems to trim it with the history, or to send it once.",
        "Keep it outside the window: [system, *history[-n:]]. In LangChain, trim_messages(include_system=True). "
        "On the Responses API, send `instructions` with every request.",
    ),
    Mistake.TASK_GONE: (
        "The user's request left the context while the model is still calling tools for it. "
        "The agent's window seems to slide over it.",
        "Pin the request outside the window: [task, *steps[-n:]].",
    ),
    Mistake.SKILL_GONE: (
        "A skill's instructions left the context. The agent seems to prune them like any other old message or result.",
        "Exempt skills from pruning, or load them again after a compaction.",
    ),
    Mistake.CALLS_GONE: (
        "The tool calls behind the answer of turn {before} are gone, so the history shows that answer as given without "
        "them. The agent seems to store only questions and final answers, which teaches the model to skip its tools.",
        "Store the tool calls and their results too. Shorten old results if they are large.",
    ),
    Mistake.DOCUMENT_GONE: (
        "A document that an earlier turn held is not in the request. "
        "The agent seems to send it only with the message that brought it, or to let its window slide over it.",
        "Keep the document in the history, or retrieve it again for each question about it.",
    ),
    Mistake.IMAGE_GONE: (
        "The user asks about an image that has left the context, which now holds {images}. "
        "The agent seems to send only its latest images.",
        "Send the image again when it is asked about, or keep a description in its place.",
    ),
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    yield from report(turn, Code.ESSENTIAL_DROPPED, _WORDINGS, TruncationKind.ESSENTIAL)
