"""Raw tool output is most of the context, counting output that the agent pastes into user messages.

That is normal for a coding agent, so it is `info`, and a warning only while
[breaks are usual](diagnosis.md#a-slip-or-a-fall).

Why it matters: the model spreads its attention over everything it is sent, so the instructions weigh less.

Fix: have tools return only the rows and fields that are needed, and replace each old result with one line.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import TypeVar

from msgspec import Struct

from rotgauge import tokens
from rotgauge.checks.detectors.slips import breaks_are_usual
from rotgauge.checks.wording import counted
from rotgauge.model.context import Block, Kind, Message
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.size import stretches_of
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.text import unicode

_SHOWN = 3
_Sized = TypeVar("_Sized", bound=tuple[int, *tuple[object, ...]])
# A message is kept at every capture level, so it names a tool only by what can be an identifier.
_NAME = re.compile(r"[\w.:-]{1,64}")


class _Results(Struct, frozen=True, array_like=True):
    """A summary of the tool results in one stretch of messages."""

    count: int
    largest: list[tuple[int, int, int]]
    """Tokens, a message's place and a block's."""
    sources: dict[tuple[str | None, str | None], int]
    """The tokens of each tool. Where the call is not in the stretch, its id stands beside an empty name."""
    names: dict[str | None, str | None]
    """The tool of each call."""


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    total, output = turn.tokens.estimated, turn.tokens.tool_output
    if turn.partial or total < settings.checks.tool_output_min_tokens:
        return
    if output <= total * settings.checks.tool_output_share:
        return
    count, largest, tools = _results(turn)
    # The parts may have been corrected by reported usage, and the blocks have not.
    scale = output / max(sum(tools.values()), 1)
    most = max(tools.values(), default=0)
    ranked = ((size, name) for name, size in tools.items() if size * 100 >= most)
    sources = ", ".join(f"{_label(name)} ({round(size * scale):,})" for size, name in _largest(ranked))
    message = f"Tool output is {output / total:.0%} of the context: {output:,} of {total:,} tokens"
    message += f", in {counted(count, 'result')}. Most is from {sources}."
    if count > 1:
        message += f" The largest result has {round(largest[0][0] * scale):,} tokens."
    yield Finding(
        Code.TOOL_OUTPUT_SHARE,
        Severity.WARNING if breaks_are_usual(turn) else Severity.INFO,
        message,
        "Have tools return only the rows and fields that are needed, and replace old results by a line each.",
        tuple(
            Evidence(turn.entries[n].item, unicode.decode(turn.entries[n].message.fact(_openings)[b]))
            for _, n, b in largest
        ),
        tokens=output,
    )


def _results(turn: Turn) -> tuple[int, list[tuple[int, int, int]], dict[str | None, int]]:
    """How many there are, the largest, and the tokens of each tool. None stands for pasted output."""
    counter = tokens.counter_for(turn.profile.counting, turn.context.api)
    names: list[dict[str | None, str | None]] = []
    tools: dict[str | None, int] = {}
    count, largest = 0, []
    for stretch in stretches_of(turn.entries):
        found = stretch.packed_fact(_results_in, counter)
        for (name, call_id), size in found.sources.items():
            if call_id is not None:
                name = next((known[call_id] for known in reversed(names) if call_id in known), None) or ""
            tools[name] = tools.get(name, 0) + size
        names.append(found.names)
        count += found.count
        largest += [(size, stretch.start + at, block) for size, at, block in found.largest]
    return count, _largest(largest), tools


def _results_in(messages: Sequence[Message], counter: tokens.Counter) -> _Results:
    names: dict[str | None, str | None] = {}
    sources: dict[tuple[str | None, str | None], int] = {}
    results = []
    for at, message in enumerate(messages):
        for index, block in message.fact(_tool_blocks):
            if block.kind is Kind.TOOL_CALL:
                names[block.call_id] = block.name
            else:
                size = message.fact(counter.count_message).blocks[index]
                name = None if block.pasted else block.name or names.get(block.call_id) or ""
                source = name, block.call_id if name == "" else None
                sources[source] = sources.get(source, 0) + size
                results.append((size, at, index))
    return _Results(len(results), _largest(results), sources, names)


def _tool_blocks(message: Message) -> tuple[tuple[int, Block], ...]:
    """Its calls and results, without their text."""
    blocks = [
        (at, block) for at, block in enumerate(message.blocks) if block.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT)
    ]
    return tuple([(at, Block(block.kind, "", block.name, block.call_id, pasted=block.pasted)) for at, block in blocks])


def _openings(message: Message) -> tuple[bytes, ...]:
    """As UTF-8, since one emoji makes a string four times as large."""
    return tuple([unicode.encode(block.text[:1000]) for block in message.blocks])


def _largest(sized: Iterable[_Sized]) -> list[_Sized]:
    return sorted(sized, key=itemgetter(0), reverse=True)[:_SHOWN]


def _label(name: str | None) -> str:
    if name is None:
        return "output pasted into user messages"
    return name if _NAME.fullmatch(name) else "an unnamed tool"
