"""Groups a history into steps: one reply's calls, and all that came back before the next reply."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from rotgauge.catalogue import clients
from rotgauge.checks.detectors.calls import ToolCall, ToolResult, as_result, calls_in, results_in, whole_text_call
from rotgauge.model.context import Message, Role
from rotgauge.model.size import Entry


class AgentStep(Struct):
    """One reply's tool calls, and all that came back before the next reply."""

    entry: int
    """The index of the reply's first message."""
    calls: list[ToolCall] = []
    results: list[tuple[int, ToolResult]] = []
    """Each with the index of its message."""
    images: list[int] = []
    user_entry: int | None = None
    """The index of the last message in which the user spoke after the reply."""

    def answered(self) -> Iterator[tuple[ToolCall, int, ToolResult]]:
        """Each call that has a result, with that result and its index."""
        calls = {call.id: call for call in self.calls}
        for index, result in self.results:
            if call := calls.pop(result.call_id, None):
                yield call, index, result


def steps_in(entries: Sequence[Entry], start: int) -> list[AgentStep]:
    """The steps of `entries[start:]`. If that begins with no reply, the first step has no calls."""
    steps: list[AgentStep] = []
    replying = False
    for index in range(start, len(entries)):
        message = entries[index].message
        if not steps or (message.role is Role.ASSISTANT and not replying):
            steps.append(AgentStep(index))
        step, follows_reply, replying = steps[-1], replying, message.role is Role.ASSISTANT
        if replying:  # on Responses, one reply is several messages
            step.calls += message.fact(calls_in)
            continue
        step.images += message.fact(_images)
        results = message.fact(results_in)
        if follows_reply and message.role is Role.USER and not any(call.id for call in step.calls):
            if results and not step.calls:  # a pasted result shows that the reply was a call, whatever its form
                step.calls.append(entries[index - 1].message.fact(whole_text_call))
            if step.calls:
                step.results += [(index, result) for result in message.fact(as_result)]
                continue
        step.results += [(index, result) for result in results]
        if clients.user_speaks(message):
            step.user_entry = index
    return steps


def _images(message: Message) -> tuple[int, ...]:
    return tuple([block.image.id for block in message.blocks if block.image])
