"""Raw tool output is most of the context.

Output that an agent pastes into a user message counts too; a document that a user pastes does not. Most turns of a
coding agent look like this, so it is a notice, and a warning only while a rule is being broken.

Why it hurts: the model spreads its attention over everything it is sent, and the instructions weigh less.
Fix: have tools return only the rows and fields that are needed, and replace old results by a line each.
"""

import re
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter

from rotgauge.checks.wording import counted
from rotgauge.model.context import Block, Kind
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3
# A message is kept at every capture level, so it names a tool only by what can be an identifier.
_NAME = re.compile(r"[\w.:-]{1,64}")


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    total, output = turn.tokens.estimated, turn.tokens.tool_output
    if turn.partial or total < settings.checks.tool_output_min_tokens:
        return
    if output <= total * settings.checks.tool_output_share:
        return
    results, tools = _results(turn)
    largest = nlargest(_SHOWN, results, key=itemgetter(0))
    # The parts may have been corrected by reported usage, and the blocks have not.
    scale = output / max(tools.total(), 1)
    sources = ", ".join(f"{_label(name)} ({round(size * scale):,})" for name, size in tools.most_common(_SHOWN))
    message = f"Tool output is {output / total:.0%} of the context: {output:,} of {total:,} tokens"
    message += f", in {counted(len(results), 'result')}. Most is from {sources}."
    if len(results) > 1:
        message += f" The largest result has {round(largest[0][0] * scale):,} tokens."
    yield Finding(
        Code.TOOL_OUTPUT_SHARE,
        Severity.WARNING if turn.rule_is_broken else Severity.INFO,
        message,
        "Have tools return only the rows and fields that are needed, and replace old results by a line each.",
        tuple(Evidence(item, block.text[:1000]) for _, item, block in largest),
    )


def _results(turn: Turn) -> tuple[list[tuple[int, int | None, Block]], Counter[str | None]]:
    """Each result with its tokens and item, and the tokens of each tool. None stands for pasted output."""
    names: dict[str | None, str | None] = {}
    results = []
    tools: dict[str | None, int] = {}
    call, result = Kind.TOOL_CALL, Kind.TOOL_RESULT
    for entry in turn.entries:
        for index, block in enumerate(entry.message.blocks):
            if block.kind is call:
                names[block.call_id] = block.name
            elif block.kind is result:
                tokens = entry.block_tokens[index]
                name = None if block.pasted else block.name or names.get(block.call_id) or ""
                tools[name] = tools.get(name, 0) + tokens
                results.append((tokens, entry.item, block))
    return results, Counter(tools)


def _label(name: str | None) -> str:
    if name is None:
        return "output pasted into user messages"
    return name if _NAME.fullmatch(name) else "an unnamed tool"
