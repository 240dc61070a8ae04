"""Adds up a whole context from the counts that its messages keep."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat

from msgspec import Struct

from rotgauge.model.context import Api, Context, Kind, Message, Role, facts_of
from rotgauge.model.profile import Profile
from rotgauge.model.size import PARTS, Entry, Tokens
from rotgauge.tokens.counter import INSTRUCTIONS, OVERHEAD, TOOL_DEFINITIONS, Count, Counter, counter_for

_LONGEST_REMEMBERED_SCHEMA = 32_768


class Measure(Struct, frozen=True):
    entries: tuple[Entry, ...]
    """The preamble, the history that the provider holds, then the request's messages."""
    tokens: Tokens


def count_text(text: str, profile: Profile) -> int:
    return counter_for(profile.counting, Api.CHAT).text(text)


def measure(context: Context, profile: Profile) -> Measure:
    counter = counter_for(profile.counting, context.api)
    unlisted = context.held if context.preamble is None else (context.preamble, *context.held)
    messages = unlisted + context.messages
    counts = facts_of(messages, counter.count_message)
    if profile.counting.rereads_reasoning == "tool_loop":
        _drop_old_reasoning(messages, counts)

    head = [0] * len(PARTS)
    head[TOOL_DEFINITIONS] = _tools(context, messages, counter)
    head[INSTRUCTIONS] = _output_schema(context, counter)
    totals = [count.total for count in counts]
    items = chain(repeat(None, len(unlisted)), range(len(context.messages)))
    starts = accumulate(totals, initial=sum(head))
    entries = tuple(map(Entry, items, messages, starts, totals, [count.blocks for count in counts]))

    parts = [sum(column) for column in zip(head, *[count.parts for count in counts], strict=True)]
    parts[OVERHEAD] += counter.framing.request
    return Measure(entries, Tokens(sum(parts), None, *parts))


def tool_sizes(context: Context, profile: Profile) -> tuple[int, ...]:
    """The tokens of each tool's definition."""
    return context.toolbox.fact(counter_for(profile.counting, context.api).tools).each if context.toolbox.tools else ()


def _drop_old_reasoning(messages: Sequence[Message], counts: list[Count]) -> None:
    """The provider strips the reasoning from before the user last spoke."""
    asked = next((at for at in reversed(range(len(messages))) if messages[at].fact(_is_question)), 0)
    counts[:asked] = [count.unreasoned or count for count in counts[:asked]]


def _is_question(message: Message) -> bool:
    return message.role is Role.USER and all(b.kind is not Kind.TOOL_RESULT or b.pasted for b in message.blocks)


def _tools(context: Context, messages: Sequence[Message], counter: Counter) -> int:
    if not context.toolbox.tools:
        return 0
    tools = context.toolbox.fact(counter.tools)
    prompt = counter.counting.forced_tool_prompt if context.forces_tool else counter.counting.tool_prompt
    tokens = prompt + counter.framing.tools + tools.loaded
    if tools.deferred:  # a call shows that the definition has been loaded
        called = {name for message in messages for name in message.fact(_tools_called)}
        tokens += sum(tools.deferred.get(name, 0) for name in called)
    return tokens


def _tools_called(message: Message) -> tuple[str, ...]:
    return tuple(block.name for block in message.blocks if block.kind is Kind.TOOL_CALL and block.name)


def _output_schema(context: Context, counter: Counter) -> int:
    if context.output_schema is None:
        return 0
    text = counter.framing.write_schema(context.output_schema)
    tokens = _remembered(counter, text) if len(text) <= _LONGEST_REMEMBERED_SCHEMA else counter.text(text)
    return counter.framing.schema + tokens


_remembered = lru_cache(maxsize=32)(Counter.text)
