"""Counts a whole context, by adding up the cached counts of its messages.

Only what the model reads is counted and checked. That leaves out a system message past its `clear_at`, and the messages
before a provider's summary, apart from instructions; on Responses the latter needs `context_management`. A background
response, or a stored conversation whose usage is a fifth below the estimate, is `partial`, as are the turns after it.
So is a turn with Gemini's `cachedContent`.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat

from msgspec import Struct, msgpack, structs

from rotgauge.model.context import Api, Context, Kind, Message, Role, Stretch, facts_of, last_in
from rotgauge.model.profile import Profile
from rotgauge.model.size import PARTS, Entries, Entry, Sizes, Tokens, packed_array
from rotgauge.tokens.counter import INSTRUCTIONS, OVERHEAD, TOOL_DEFINITIONS, Count, Counter, counter_for

_LONGEST_REMEMBERED_SCHEMA = 32_768
_NOTHING = (0,) * len(PARTS)
_pack = msgpack.Encoder().encode
_totals = msgpack.Decoder(list[int]).decode
_blocks = msgpack.Decoder(list[tuple[int, ...]]).decode


class Measure(Struct, frozen=True):
    """A context's total tokens, and each message's position and size in it."""

    entries: Entries
    """The preamble, the history that the provider holds, then the request's messages."""
    tokens: Tokens


def count_text(text: str, profile: Profile) -> int:
    return counter_for(profile.counting, Api.CHAT).text(text)


def measure(context: Context, profile: Profile) -> Measure:
    counter = counter_for(profile.counting, context.api)
    unlisted = context.held if context.preamble is None else (context.preamble, *context.held)
    # Some clients change the preamble on each request, so it is part of no stretch that is kept.
    stretches = context.stretches if context.preamble is None else [Stretch(0, unlisted[:1]), *context.stretches]
    # The provider strips the reasoning from before the user last spoke.
    rereads = profile.counting.rereads_reasoning
    strips = rereads == "tool_loop" or (rereads == "with_tools" and not context.toolbox.tools)
    asked = last_in(stretches, _is_question) if strips else None
    stripped = asked[0] if asked else 0

    head = [0] * len(PARTS)
    head[TOOL_DEFINITIONS] = _tools(context, stretches, counter)
    head[INSTRUCTIONS] = _output_schema(context, counter)
    counts = []
    for stretch in stretches:
        counted, before = stretch.packed_fact(_counted, counter), stripped - stretch.start
        if counted.unreasoned and before > 0:
            is_all = before >= len(stretch.messages)
            counted = counted.unreasoned if is_all else stretch.packed_fact(_counted_without_reasoning, counter, before)
        counts.append(counted)
    starts = list(accumulate([sum(counted.parts) for counted in counts], initial=sum(head)))

    def entries(number: int) -> list[Entry]:
        stretch = stretches[number]
        return stretch.unpacked(_entries, counts[number], stretch.start - len(unlisted), starts[number])

    parts = list(map(sum, zip(head, *[counted.parts for counted in counts], strict=True)))
    parts[OVERHEAD] += counter.framing.request
    return Measure(Entries(stretches, entries, counts), Tokens(sum(parts), None, *parts))


def _entries(messages: Sequence[Message], sizes: Sizes, item: int, start: int) -> list[Entry]:
    """`item` and `start` are the first message's. Items below 0 are not in the request's list."""
    count = len(messages)
    totals, blocks = _totals(packed_array(count, [sizes.totals])), _blocks(packed_array(count, [sizes.blocks]))
    items = chain(repeat(None, -item), range(max(item, 0), item + count))
    return list(map(Entry, items, messages, accumulate(totals, initial=start), totals, blocks))


def tool_sizes(context: Context, profile: Profile) -> tuple[int, ...]:
    """The tokens of each tool's definition."""
    return context.toolbox.fact(counter_for(profile.counting, context.api).tools).each if context.toolbox.tools else ()


def _counted(messages: Sequence[Message], counter: Counter) -> Sizes:
    counts = facts_of(messages, counter.count_message)
    if not any(count.unreasoned for count in counts):
        return _added_up(counts)
    return structs.replace(_added_up(counts), unreasoned=_counted_without_reasoning(messages, counter, len(messages)))


def _counted_without_reasoning(messages: Sequence[Message], counter: Counter, stripped: int) -> Sizes:
    """The first `stripped` count without their reasoning."""
    counts = facts_of(messages, counter.count_message)
    return _added_up([count.unreasoned or count for count in counts[:stripped]] + counts[stripped:])


def _added_up(counts: Sequence[Count]) -> Sizes:
    parts = list(map(sum, zip(_NOTHING, *[count.parts for count in counts], strict=True)))
    return Sizes(
        b"".join([_pack(count.total) for count in counts]), b"".join([_pack(count.blocks) for count in counts]), parts
    )


def _is_question(message: Message) -> bool:
    return message.role is Role.USER and all(b.kind is not Kind.TOOL_RESULT or b.pasted for b in message.blocks)


def _tools(context: Context, stretches: Sequence[Stretch], counter: Counter) -> int:
    if not context.toolbox.tools:
        return 0
    tools = context.toolbox.fact(counter.tools)
    prompt = counter.counting.forced_tool_prompt if context.forces_tool else counter.counting.tool_prompt
    tokens = prompt + counter.framing.tools + tools.loaded
    if tools.deferred:  # a call shows that the definition has been loaded
        called = {name for stretch in stretches for name in stretch.fact(_tools_called)}
        tokens += sum(tools.deferred.get(name, 0) for name in called)
    return tokens


def _tools_called(messages: Sequence[Message]) -> set[str]:
    return {b.name for message in messages for b in message.blocks if b.kind is Kind.TOOL_CALL and b.name}


def _output_schema(context: Context, counter: Counter) -> int:
    if context.output_schema is None:
        return 0
    text = counter.framing.write_schema(context.output_schema)
    tokens = _remembered(counter, text) if len(text) <= _LONGEST_REMEMBERED_SCHEMA else counter.text(text)
    return counter.framing.schema + tokens


_remembered = lru_cache(maxsize=32)(Counter.text)
