"""Imports Claude Code's session logs.

A log's lines form a tree by `parentUuid`. The request for a reply is the path from the root to that reply.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.values import moment, table, tables, text, with_list
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode

AGENT = "claude-code"

_OWN_KEYS = ("sessionId", "parentUuid", "leafUuid", "snapshot")
# Claude Code clears old tool results without logging it, so a smaller usage does not mean that the server cut anything.
_CLEARS_RESULTS = {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}

_Thread = tuple[str, str]
"""The session, and the subagent if it is one."""


@dataclass(eq=False, repr=False, slots=True)
class _Node:
    """A message. The lines of one reply share a node, which also holds the results of its calls.

    Results of parallel calls hang from different lines, so a walk by parents alone would miss some.
    """

    parent: "_Node | None"
    thread: _Thread
    role: str
    blocks: list[bytes] = field(default_factory=list)
    results: list[bytes] = field(default_factory=list)

    def path(self) -> list["_Node"]:
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]


@dataclass
class _Reply:
    node: _Node
    source: str
    at: float
    fields: dict[str, Any] = field(default_factory=dict)
    calls: bool = False


class _Log:
    """Rebuilds requests and replies from a log's lines, one line at a time."""

    def __init__(self) -> None:
        self._lines: dict[str, _Node | None] = {}
        self._callers: dict[str, _Node] = {}
        self._latest: dict[tuple[str, bool], _Node | None] = {}
        # A reply may have more lines until the next one of its thread begins.
        self._open: dict[_Thread, _Reply] = {}

    def add(self, line: dict[str, Any], source: str) -> Iterator[Exchange]:
        uuid, session, aside = text(line.get("uuid")), text(line.get("sessionId")), bool(line.get("isSidechain"))
        if uuid in self._lines:  # a resumed session repeats its history
            return
        # A line whose parent is missing, as after a broken one, goes on from the line before.
        latest = self._latest.get((session, aside))
        parent_id = text(line.get("parentUuid", "absent"))
        node = self._lines.get(parent_id, latest) if parent_id else None
        inherited = node.thread[1] if node else ""
        thread = (session, (text(line.get("agentId")) or inherited or uuid) if aside else "")
        message, attachment = table(line.get("message")), table(line.get("attachment"))
        if line.get("type") == "user":
            node = self._user(_blocks(message.get("content")), node, thread)
        elif attachment.get("type") == "queued_command":
            node = self._user(_blocks(attachment.get("prompt")), node, thread)
        elif line.get("type") == "assistant":
            reply = self._open.get(thread)
            if reply and not (message.get("id") and message["id"] == reply.fields.get("id")):
                yield _exchange(self._open.pop(thread))
            if message.get("model") != "<synthetic>":
                node = self._assistant(message, node, thread, source, moment(line.get("timestamp")))
            elif reply and node and "prompt is too long" in str(message.get("content")).lower():
                refused = _Reply(_Node(node, thread, "assistant"), source, moment(line.get("timestamp")), reply.fields)
                error = {"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long"}}
                yield Exchange(_call(refused), RawResponse(status=400, body=unicode.encode_json(error)))
        if uuid:
            self._lines[uuid] = node
        if uuid or message:
            self._latest[session, aside] = node

    def close(self) -> Iterator[Exchange]:
        return map(_exchange, self._open.values())

    def _user(self, blocks: list[dict[str, Any]], parent: _Node | None, thread: _Thread) -> _Node | None:
        own: list[bytes] = []
        for block in blocks:
            caller = self._callers.pop(text(block.get("tool_use_id")), None)
            (caller.results if caller else own).append(unicode.encode_json(block))
        return _Node(parent, thread, "user", own) if own else parent

    def _assistant(
        self, message: dict[str, Any], parent: _Node | None, thread: _Thread, source: str, at: float
    ) -> _Node:
        reply = self._open.setdefault(thread, _Reply(_Node(parent, thread, "assistant"), source, at))
        is_first = not reply.fields
        reply.fields |= {key: value for key, value in message.items() if key != "content" and value is not None}
        for block in _blocks(message.get("content")):
            reply.node.blocks.append(unicode.encode_json(block))
            if block.get("type") == "tool_use":
                reply.calls = True
                self._callers[text(block.get("id")) or "unnamed"] = reply.node
        # The user's side may have spoken between two lines of the reply.
        return parent if not is_first and parent and reply.node in parent.path() else reply.node


def _blocks(content: Any) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else tables(content)


def _call(reply: _Reply) -> Call:
    parts = [
        (role, block)
        for node in reply.node.path()[:-1]
        for role, blocks in ((node.role, node.blocks), ("user", node.results))
        for block in blocks
    ]
    messages = (
        with_list({"role": role}, "content", (block for _, block in group))
        for role, group in groupby(parts, key=lambda part: part[0])
    )
    model = text(reply.fields.get("model"))
    body = with_list({"model": model} | (_CLEARS_RESULTS if "claude" in model else {}), "messages", messages)
    names = ("x-claude-code-session-id", "x-claude-code-agent-id")
    headers = {name: value for name, value in zip(names, reply.node.thread, strict=True) if value}
    return Call(api=Api.MESSAGES, body=body, at=reply.at, agent=AGENT, headers=headers, source=reply.source)


def _exchange(reply: _Reply) -> Exchange:
    # A line is written as its block ends, often before the reason to stop is known.
    defaults = {"type": "message", "role": "assistant", "stop_reason": "tool_use" if reply.calls else "end_turn"}
    body = with_list(defaults | reply.fields, "content", reply.node.blocks)
    return Exchange(_call(reply), RawResponse(status=200, body=body))


def recognises(value: Any) -> bool:
    line = table(value)
    return "type" in line and any(key in line for key in _OWN_KEYS) and not {"messages", "request"} & line.keys()


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    log = _Log()
    for document in documents:
        line = table(document.value)
        if "type" not in line:
            notify(Notice(document.source, 'not a line of a Claude Code log: it has no "type".'))
        elif line["type"] in ("user", "assistant") and "content" not in table(line.get("message")):
            notify(Notice(document.source, 'the line has no "message" with "content".'))
        else:
            yield from log.add(line, document.source)
    yield from log.close()


IMPORTER = Importer(recognises=recognises, read=read)
