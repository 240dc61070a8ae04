"""After ten turns, the definitions of tools that were never called take 2,000 tokens or more. It is `info`.

Why it matters: every request pays for them, and each one is another wrong choice that the model can make.

Fix: offer only the tools that the task needs, turn off the MCP servers that it does not use, or defer their loading.

Not reported: tools that the provider runs, deferred tools, and a conversation whose history was not all seen.
"""

from collections.abc import Iterator

from rotgauge import tokens
from rotgauge.checks.wording import counted
from rotgauge.model.context import Toolbox
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import digest
from rotgauge.model.layout import short
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_TURNS = 10
_TOKENS = 2000
_SHOWN = 3


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if turn.number <= _TURNS or turn.partial or turn.tokens.tool_definitions < _TOKENS:
        return
    toolbox, called = turn.context.toolbox, set(turn.tools_called)
    sizes = tokens.tool_sizes(turn.context, turn.profile)
    unused = [(sizes[at], toolbox.tools[at].name) for at, name in toolbox.fact(_loaded) if name not in called]
    size = min(sum(size for size, _ in unused), turn.tokens.tool_definitions)
    if size >= _TOKENS:
        yield Finding(
            Code.UNUSED_TOOLS,
            Severity.INFO,
            f"The model has never called {len(unused):,} of its {counted(len(sizes), 'tool')}, "
            f"whose definitions take {size:,} tokens of each request.",
            "Offer only the tools that the task needs, turn off unused MCP servers, or defer their loading.",
            tuple(Evidence(None, name) for _, name in sorted(unused, reverse=True)[:_SHOWN]),
            tokens=size,
        )


def _loaded(toolbox: Toolbox) -> list[tuple[int, int]]:
    """The index and the name's hash of each tool whose definition is in the context."""
    return [
        (at, short(digest(tool.name))) for at, tool in enumerate(toolbox.tools) if not (tool.hosted or tool.deferred)
    ]
