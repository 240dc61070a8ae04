"""Finds that the system prompt, the task of a tool loop, or the tool calls behind the last answer have left."""

from collections.abc import Iterator

from rotgauge.conversations.assembly.request import Request
from rotgauge.conversations.identity import KEY_BYTES, from_model, split
from rotgauge.conversations.phrases import word_hashes
from rotgauge.conversations.summaries import speaks_of_summary
from rotgauge.model.assembly import Fault, Mistake
from rotgauge.model.context import Kind, Role
from rotgauge.model.conversation import Trace

_FEWEST_TASK_WORDS = 2
"""A "Begin." or a "yes" is not the task."""
_RESTATED = 0.7


def faults(request: Request) -> Iterator[Fault]:
    previous = request.turn.previous
    if request.before.prompt_copies and not request.instructions:
        yield Fault(Mistake.PROMPT_GONE, 0 if request.entries else None)
    if previous is None or request.turn.partial or request.was_summarised:
        return
    if request.history.keys.startswith(previous.keys):
        return
    if _task_left(request):
        yield Fault(Mistake.TASK_GONE, request.entry_at(0), subject=request.task)
    if (answer := _answer_without_calls(request, previous)) is not None:
        yield Fault(Mistake.CALLS_GONE, request.entry_at(answer))


def _task_left(request: Request) -> bool:
    """The model is still working on the user's last request, and nothing in the context says what that was."""
    if not request.ends_on_results or len(request.words) < _FEWEST_TASK_WORDS:
        return False
    key = next((key for key in request.sent if int.from_bytes(key) >> 1 == request.task), None)
    if key is None or key in request.history.positions:
        return False
    told = [entry.message for entry in request.entries if entry.message.role not in (Role.ASSISTANT, Role.TOOL)]
    if request.link.persona_changed and any(message.fact(speaks_of_summary) for message in told):
        return False
    words = set(request.words)
    return not any(len(words.intersection(word_hashes(message.text))) >= _RESTATED * len(words) for message in told)


def _answer_without_calls(request: Request, previous: Trace) -> int | None:
    """The position of the last answer, if it now follows its question with no tool call between them."""
    if not request.before.ends_on_results or previous.awaits_results or not previous.reply_keys:
        return None
    positions = request.history.positions
    answer = positions.get(previous.reply_keys[-KEY_BYTES:])
    question = next((at for key, at in positions.items() if int.from_bytes(key) >> 1 == request.before.task), None)
    if answer is None or question is None or question > answer:
        return None
    between = request.history.messages[question + 1 : answer]
    # Old results may be masked or retold. Here the steps are gone, with nothing in their place.
    known = {*request.sent, *split(previous.reply_keys)}
    only_prose = all(from_model(one.key) and one.key in known for one in request.history.keyed[question + 1 : answer])
    has_calls = any(block.kind is Kind.TOOL_CALL for message in between for block in message.blocks)
    return answer if only_prose and not has_calls and request.sent[-1] not in positions else None
