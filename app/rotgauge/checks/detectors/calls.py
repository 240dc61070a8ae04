"""Reduces a message's tool calls and results to hashes, which are equal when a step is repeated.

An agent without native tools writes its call as text, and gets the result as a user message. Both kinds are read.
"""

import json
import re

from msgspec import Struct

from rotgauge.actions.text_calls import shell_blocks
from rotgauge.catalogue import clients
from rotgauge.checks.detectors.failures import Failure, failures
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.hashing import combine, digest

_EDGE = 2000
"""Characters at each end of a result in which times and ids are ignored."""
_BARE = 20
_LONGEST_QUOTE = 4000
_LONGEST_WITH_NOTE = 100_000
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_READS, _WRITES, _POLLS = pattern("reading_tool"), pattern("writing_tool"), pattern("polling_tool")
_POLLING_COMMAND, _IN_PROGRESS = pattern("polling_command"), pattern("in_progress", r"\b", r"\b")
# In a longer result the word must stand as a value, since any log or file may have it in a sentence.
_STATE_IN_PROGRESS = pattern(
    "in_progress", r"""(?:[:=>\t]|\b(?:is|are|process|command) )[ "']{0,3}""", r"""(?:["'<\t\n.,]|$| (?:with|in) )"""
)
_ONE_SENTENCE = 120
_COMMENTS = ("explanation", "justification", "thought", "thinking", "reasoning", "task_progress")
"""Arguments in which the model explains a call, in new words each time."""
_TIMES = re.compile(r"\d\d:\d\d[\d:.]*|\d[\d.]{0,12} ?(?:m?s|sec|seconds)\b|^Chunk ID: \w+", re.MULTILINE)
# Two failures are the same even if their request ids and measurements differ. Two successes are not.
_TIMES_AND_IDS = re.compile(r"\b(?=[\w-]{0,40}\d)[\w-]{6,}|\d+[.:][\d.:]+|\d+ ?m?s\b")
_WRITTEN_CALL = re.compile(
    r"^(?:<(?!think|thought|reason|answer|plan)(?P<tool>[a-z]\w*)[^<>\n]*>\s*[<{]"
    r"|```tool\w*\s*$|Action(?: \d+)?:"
    r'|\{\s*"(?:tool|tool_name|action|function|command)"\s*:)',
    re.MULTILINE,
)


class ToolCall(Struct, frozen=True):
    """One tool call, reduced to what shows that it is repeated."""

    id: str | None
    """None for a call that is written as text."""
    key: int
    """A hash of the tool and its arguments."""
    tool: str
    text: str
    """The start of its arguments."""
    only_reads: bool
    """By its name, the tool changes nothing."""
    polls: bool

    @property
    def quote(self) -> str:
        return f"{self.tool} {self.text}" if self.id else self.text


class ToolResult(Struct, frozen=True):
    """One tool result, reduced to what shows that a step made no progress."""

    call_id: str | None
    key: int
    """A hash of its text."""
    failure: Failure | None
    bare: bool
    """It only acknowledges the call."""
    in_progress: bool


def calls_in(message: Message) -> tuple[ToolCall, ...]:
    """The calls that a reply makes. Use it through `Message.fact`."""
    if message.role is not Role.ASSISTANT:
        return ()
    native = [block for block in message.blocks if block.kind is Kind.TOOL_CALL and not block.hosted]
    if native:
        return tuple(_call(block.call_id or block.name, block.name or "", block.text) for block in native)
    # The reasoning before a written call differs each time, so it is left out.
    text = message.text
    if written := _WRITTEN_CALL.search(text):
        return (_call(None, written["tool"] or "", text[written.start() :].strip()),)
    scripts = shell_blocks(text) if "```" in text else []
    return (_call(None, "", "\n".join(scripts)),) if scripts else ()


def whole_text_call(message: Message) -> ToolCall:
    """A reply as a written call of a form that `calls_in` does not know."""
    return _call(None, "", message.text.strip())


def results_in(message: Message) -> tuple[ToolResult, ...]:
    """The native and the pasted results in a message. Use it through `Message.fact`."""
    failed = {failure.block: failure for failure in message.fact(failures)}
    return tuple(
        _result(block, failed.get(at))
        for at, block in enumerate(message.blocks)
        if block.kind is Kind.TOOL_RESULT and not block.hosted
    )


def as_result(message: Message) -> tuple[ToolResult, ...]:
    """A user message that answers a written call, as one result, with or without a label that says so."""
    if labelled := message.fact(results_in):
        failure = next((result.failure for result in labelled if result.failure), None)
        key = combine(*(result.key for result in labelled))
        return (ToolResult(None, key, failure, labelled[-1].bare, labelled[-1].in_progress),)
    block = Block(Kind.TOOL_RESULT, clients.own_words(message), pasted=True)
    return (_result(block, next(iter(failures(Message(Role.TOOL, (block,), 0, 0))), None)),)


def name_parts(name: str) -> list[str]:
    """The words of `get_order` or `getOrder`."""
    return [part.lower() for part in _NAME_PART.findall(name)]


def _call(call_id: str | None, tool: str, text: str) -> ToolCall:
    parts = name_parts(tool)
    only_reads = any(map(_READS.fullmatch, parts)) and not any(map(_WRITES.fullmatch, parts))
    polls = any(map(_POLLS.fullmatch, parts)) or (len(text) <= _EDGE and bool(_POLLING_COMMAND.search(text)))
    return ToolCall(call_id, _short(combine(tool, _normalised(text))), tool, text[:_LONGEST_QUOTE], only_reads, polls)


def _normalised(text: str) -> str:
    """JSON arguments with sorted keys, and without the model's comments. Long ones are taken as they are."""
    if len(text) > 2 * _EDGE:
        return text
    try:
        arguments = json.loads(text)
        if isinstance(arguments, dict):
            comments = (*_COMMENTS, "description") if "command" in arguments else _COMMENTS
            arguments = {name: value for name, value in arguments.items() if name not in comments} or arguments
        return json.dumps(arguments, sort_keys=True)
    except (ValueError, RecursionError):
        return text


def _result(block: Block, failure: Failure | None) -> ToolResult:
    text = block.text.strip()
    if text.endswith(">") and len(text) <= _LONGEST_WITH_NOTE:  # a client's note at the end differs each time
        text = clients.own_words(Message(Role.USER, (Block(Kind.TEXT, text),), 0, 0)).strip() or text
    edges = text if len(text) <= 2 * _EDGE else text[:_EDGE] + text[-_EDGE:]
    key = _TIMES_AND_IDS.sub("", edges) if failure else f"{_TIMES.sub('', edges)} {digest(text[_EDGE:-_EDGE])}"
    in_progress = len(text) <= _EDGE and bool(
        (_IN_PROGRESS if len(text) <= _ONE_SENTENCE else _STATE_IN_PROGRESS).search(text)
    )
    return ToolResult(block.call_id or block.name, digest(key), failure, len(text) <= _BARE, in_progress)


def _short(key: int) -> int:
    return key & 0xFFFFFFFF
