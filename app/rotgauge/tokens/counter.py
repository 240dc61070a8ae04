"""Counts one message, or one set of tools, for one family of models."""

import string
from functools import lru_cache

from msgspec import Struct

from rotgauge.model.context import Api, Block, Image, Kind, Message, Role, Toolbox
from rotgauge.model.profile import Counting
from rotgauge.model.size import PARTS
from rotgauge.tokens import vocabulary
from rotgauge.tokens.images import image_tokens
from rotgauge.tokens.templates import framing_for

INSTRUCTIONS, TOOL_DEFINITIONS, USER, ASSISTANT, TOOL_OUTPUT, MEDIA, OVERHEAD = range(len(PARTS))

_SYMBOLS = f"{string.punctuation}\n".encode()
_TOOL_LISTINGS = frozenset(
    {"additional_tools", "mcp_list_tools", "configuration_update", "tool_addition", "mcp_tool_listing"}
)
_PART_OF_KIND = {
    Kind.TOOL_CALL: ASSISTANT,
    Kind.REASONING: ASSISTANT,
    Kind.COMPACTION: ASSISTANT,
    Kind.TOOL_RESULT: TOOL_OUTPUT,
    Kind.IMAGE: MEDIA,
    Kind.FILE: MEDIA,
}
_PART_OF_ROLE = {
    Role.SYSTEM: INSTRUCTIONS,
    Role.DEVELOPER: INSTRUCTIONS,
    Role.USER: USER,
    Role.ASSISTANT: ASSISTANT,
    Role.TOOL: TOOL_OUTPUT,
}


class Count(Struct, frozen=True, gc=False):
    """One message's tokens: in all, for each block, and for each part of the context."""

    total: int
    blocks: tuple[int, ...]
    parts: tuple[int, ...]
    """In the order of `PARTS`."""
    unreasoned: "Count | None" = None
    """The count without the message's reasoning, if it has any."""


class ToolCount(Struct, frozen=True):
    """The tokens of the tool definitions: those loaded, those deferred (by name), and each one's."""

    loaded: int
    deferred: dict[str, int]
    each: tuple[int, ...]


class Counter:
    """Counts text, messages and tools for one tokenizer, prompt template and API."""

    def __init__(self, counting: Counting, api: Api) -> None:
        self.counting = counting
        self.framing = framing_for(counting.template, api)
        self.count_message = self.message
        """Bound once: it is the key of each message's count, and an equal key is slower to find than the same one."""

    def text(self, text: str) -> int:
        counting = self.counting
        tokens: float = vocabulary.count(text, counting.vocabulary)
        if counting.symbol_cost:
            # Every tokenizer merges a ruled line or a run of blank ones, so a token holds few symbols that cost more.
            tokens += counting.symbol_cost * min(_symbols(text), 2 * tokens)
        return round(tokens * counting.text_scale)

    def message(self, message: Message) -> Count:
        blocks = [self._block(block) for block in message.blocks]
        frame = self._frame(message)
        if not any(map(self._is_reasoning, message.blocks)):
            return _by_part(message, blocks, frame)
        rest = [0 if self._is_reasoning(block) else n for block, n in zip(message.blocks, blocks, strict=True)]
        return _by_part(message, blocks, frame, _by_part(message, rest, frame if any(rest) else 0))

    def tools(self, toolbox: Toolbox) -> ToolCount:
        loaded, deferred, each = 0, {}, []
        for tool in toolbox.tools:
            if tool.hosted:  # the provider writes its definition, and does not show it
                each.append(0)
                continue
            builtin = self.framing.builtin.get(tool.name) if tool.schema is None else None
            tokens = builtin or self.text(self.framing.write_tool(tool)) + self.framing.tool
            each.append(tokens)
            if tool.deferred:
                deferred[tool.name] = tokens
            else:
                loaded += tokens
        return ToolCount(loaded, deferred, tuple(each))

    def _block(self, block: Block) -> int:
        if block.kind is Kind.IMAGE:
            return image_tokens(block.image or Image(0), self.counting.image_tokens)
        if self._is_reasoning(block):
            return 0 if self.counting.rereads_reasoning == "never" else self.text(block.text)
        if block.kind is Kind.REASONING:
            return self.text(f"<{block.name}>{block.text}</{block.name}>")
        return self.text(block.text)

    def _is_reasoning(self, block: Block) -> bool:
        """Inline reasoning is named by its tag. Open models' templates strip it; OpenAI and Claude read it as text."""
        return block.kind is Kind.REASONING and (block.name is None or self.counting.template == "generic")

    def _frame(self, message: Message) -> int:
        framing = self.framing
        tokens, calls = framing.message, 0
        if message.name and message.role is not Role.TOOL:
            tokens += 1 + self.text(message.name)
        for block in message.blocks:
            if block.kind is Kind.TOOL_CALL:
                calls += 1
                # A result seldom names its tool on the wire, so its call pays for the name in both places.
                tokens += framing.call + self.text(block.name or "") * (1 + framing.names_results)
            elif block.kind is Kind.TOOL_RESULT and not block.pasted:
                tokens += framing.result
            elif _defines_tools(block):
                tokens += framing.added_tools
        return tokens + (framing.parallel if calls > 1 else 0)


def _symbols(text: str) -> int:
    plain = text.encode("ascii", "ignore")
    return len(plain) - len(plain.translate(None, _SYMBOLS))


def _defines_tools(block: Block) -> bool:
    return block.kind is Kind.OTHER and block.name in _TOOL_LISTINGS and bool(block.text)


def part_of(message: Message, block: Block) -> int:
    """The index in `PARTS` of the part that a block counts towards."""
    return TOOL_DEFINITIONS if _defines_tools(block) else _PART_OF_KIND.get(block.kind, _PART_OF_ROLE[message.role])


def _by_part(message: Message, blocks: list[int], frame: int, unreasoned: Count | None = None) -> Count:
    parts = [0] * len(PARTS)
    parts[OVERHEAD] = frame
    for block, tokens in zip(message.blocks, blocks, strict=True):
        parts[part_of(message, block)] += tokens
    return Count(sum(parts), tuple(blocks), tuple(parts), unreasoned)


@lru_cache(maxsize=256)
def counter_for(counting: Counting, api: Api) -> Counter:
    """The same object for the same rules, since a message keeps its count under the counter that made it."""
    return Counter(counting, api)
