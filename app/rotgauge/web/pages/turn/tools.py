"""What each tool costs: its definition, the arguments of its calls, and its results."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.model.hashing import digest
from rotgauge.model.layout import Layout, short
from rotgauge.web.pages.turn.items import Item


class ToolCost(Struct):
    """The tokens that one tool takes in a context."""

    name: str
    """Empty for results whose call is not in the context."""
    definition: int | None = None
    calls: int = 0
    arguments: float = 0
    output: float = 0

    @property
    def tokens(self) -> float:
        return (self.definition or 0) + self.arguments + self.output


def costs_of(layout: Layout, items: Sequence[Item], scale: float) -> tuple[list[ToolCost], list[ToolCost]]:
    """The tools that were used and those that never were, each with the costliest first."""
    calls = Counter(name for item in items for name in item.called)
    costs = {name: ToolCost(name, calls=count) for name, count in calls.items()}
    for item in items:
        for name, tokens in item.arguments.items():
            costs[name].arguments += tokens
        for name, tokens in item.tools.items():
            costs.setdefault(name, ToolCost(name)).output += tokens
    unused, called = [], set(layout.called)
    for tool, size in zip(layout.tools, layout.tool_tokens, strict=False):
        # Neither a tool that the provider runs, nor one that is not yet loaded, has a definition in the context.
        definition = None if tool.hosted or (tool.deferred and tool.name not in calls) else round(size * scale)
        if tool.name in costs or short(digest(tool.name)) in called:
            costs.setdefault(tool.name, ToolCost(tool.name)).definition = definition
        elif definition is not None:
            unused.append(ToolCost(tool.name, definition))
    if costs.keys() == {""} and not unused:
        return [], []
    return sorted(costs.values(), key=lambda cost: -cost.tokens), sorted(unused, key=lambda cost: -cost.tokens)
