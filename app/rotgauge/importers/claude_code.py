"""Imports Claude Code's session logs.

A log's lines form a tree by `parentUuid`. The request for a reply is the path from the root to that reply. In newer
logs, attachments also give the rule files, the client's reminders, the system prompt and the tools.

One reply is the assistant lines that share a message id. After a compaction, a request has the summary and then the
messages that the client preserved. "Prompt is too long" is an overflow, and the first `cwd` is the project's root.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from rotgauge.importers.history import History
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.values import blocks, moment, with_list
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire.values import mapping, mappings, string

AGENT = "claude-code"

_OWN_KEYS = ("sessionId", "parentUuid", "leafUuid", "snapshot")
# The forms in which the client sends these, and so in which `catalogue/data` knows them.
_ROOT = "# Environment\nYou have been invoked in:\nPrimary working directory: {}"
_RULE_FILE = "<system-reminder>\nContents of {} (project instructions):\n\n{}\n</system-reminder>"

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
    was_sent: bool = False

    def lineage(self) -> Iterator["_Node"]:
        """This node, its parent, and so on to the root."""
        node: _Node | None = self
        while node:
            yield node
            node = node.parent


class _Path:
    """The messages from a root to one node. It moves on with the log, so that a turn adds only what is new."""

    def __init__(self) -> None:
        self._end: _Node | None = None
        self._history = History(Api.MESSAGES)
        # Neighbours of one role are one message, so the last may yet grow.
        self._role = ""
        self._blocks: list[bytes] = []

    def move_to(self, end: _Node | None) -> None:
        added = list(takewhile(lambda node: node is not self._end, end.lineage())) if end else []
        if (added[-1].parent if added else end) is not self._end:  # a rewind or a compaction
            self._history, self._blocks = History(Api.MESSAGES), []
        for node in reversed(added):
            node.was_sent = True
            self._add(node.role, node.blocks)
            self._add("user", node.results)
        self._end = end

    def exchange(self, fields: dict[str, Any], answer: RawResponse, **details: Any) -> Exchange:
        return self._history.exchange(fields, answer, self._last(), **details)

    def _add(self, role: str, content: list[bytes]) -> None:
        if content and role != self._role:
            self._history.extend(filter(None, [self._last()]))
            self._role, self._blocks = role, []
        self._blocks += content

    def _last(self) -> bytes | None:
        return with_list({"role": self._role}, "content", self._blocks) if self._blocks else None


@dataclass(frozen=True)
class _Setup:
    """What a thread's requests hold besides messages, as far as the log has told."""

    root: str = ""
    prefix: str = ""
    system: str = ""
    tools: list[dict[str, Any]] = field(default_factory=list)

    def updated(self, snapshot: dict[str, Any]) -> "_Setup":
        prompt = snapshot.get("systemPrompt")
        sections = prompt if isinstance(prompt, list) else [prompt]
        tools = [mapping(tool.get("schema")) or tool for tool in mappings(snapshot.get("tools"))]
        prefix = string(snapshot.get("cliPrefix")) or self.prefix
        return _Setup(self.root, prefix, "\n\n".join(map(string, sections)), tools or self.tools)

    def fields(self) -> dict[str, Any]:
        texts = [self.prefix, self.system, self.root and _ROOT.format(self.root)]
        found = {"system": [block for piece in texts for block in blocks(piece)], "tools": self.tools}
        return {name: value for name, value in found.items() if value}


@dataclass
class _Reply:
    node: _Node
    source: str
    at: float
    setup: _Setup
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
        self._setups: dict[_Thread, _Setup] = {}
        # What a compaction kept, by the line that it follows from then on.
        self._preserved: dict[str, list[_Node]] = {}
        self._paths: defaultdict[_Thread, _Path] = defaultdict(_Path)

    def add(self, line: dict[str, Any], source: str) -> Iterator[Exchange]:
        uuid, session, aside = string(line.get("uuid")), string(line.get("sessionId")), bool(line.get("isSidechain"))
        if uuid in self._lines:  # a resumed session repeats its history
            return
        # A line whose parent is missing, as after a broken one, goes on from the line before.
        latest = self._latest.get((session, aside))
        parent_id = string(line.get("parentUuid", "absent"))
        node = self._lines.get(parent_id, latest) if parent_id else None
        inherited = node.thread[1] if node else ""
        thread = (session, (string(line.get("agentId")) or inherited or uuid) if aside else "")
        message, attachment = mapping(line.get("message")), mapping(line.get("attachment"))
        setup = self._setups.setdefault(thread, _Setup())
        if not setup.root:  # later lines follow the shell's `cd`
            setup = self._setups[thread] = replace(setup, root=string(line.get("cwd")))
        if line.get("type") == "user":
            node = self._user(blocks(message.get("content")), node, thread)
        elif attachment.get("type") == "prompt_snapshot":
            self._setups[thread] = setup.updated(attachment)
        elif attachment:
            node = self._user(_attached(attachment, line), node, thread)
        elif line.get("subtype") == "compact_boundary":
            self._note_preserved(mapping(line.get("compactMetadata")))
        elif line.get("type") == "assistant":
            reply = self._open.get(thread)
            if reply and not (message.get("id") and message["id"] == reply.fields.get("id")):
                yield self._exchange(self._open.pop(thread))
            if message.get("model") != "<synthetic>":
                node = self._assistant(message, node, thread, source, moment(line.get("timestamp")))
            elif reply and node and "prompt is too long" in str(message.get("content")).lower():
                at = moment(line.get("timestamp"))
                refused = _Reply(_Node(node, thread, "assistant"), source, at, setup, reply.fields)
                error = {"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long"}}
                yield self._turn(refused, RawResponse(status=400, body=unicode.encode_json(error)))
        if uuid in self._preserved:
            node = self._relinked(self._preserved.pop(uuid), node)
        if uuid:
            self._lines[uuid] = node
        if uuid or message:
            self._latest[session, aside] = node

    def close(self) -> Iterator[Exchange]:
        return map(self._exchange, self._open.values())

    def _note_preserved(self, compaction: dict[str, Any]) -> None:
        """Newer logs list the lines that a compaction keeps, and older ones name the first and the last."""
        listed, segment = mapping(compaction.get("preservedMessages")), mapping(compaction.get("preservedSegment"))
        uuids = listed.get("uuids")
        head, tail = (self._lines.get(string(segment.get(end))) for end in ("headUuid", "tailUuid"))
        if isinstance(uuids, list):
            nodes = list(dict.fromkeys(filter(None, map(self._lines.get, map(string, uuids)))))
        else:
            path = list(tail.lineage())[::-1] if tail else []
            nodes = path[path.index(head) :] if head and head in path else []
        if anchor := string((listed or segment).get("anchorUuid")):
            self._preserved[anchor] = nodes

    def _relinked(self, nodes: list[_Node], parent: _Node | None) -> _Node | None:
        """Hangs copies of the kept messages from their new parent, and returns the last."""
        copies: dict[_Node | None, _Node] = {}
        for node in nodes:
            node.was_sent = True  # its copy shares its lists
            parent = copies[node] = replace(node, parent=parent)
        self._lines |= {uuid: copies[node] for uuid, node in self._lines.items() if node in copies}
        return parent

    def _exchange(self, reply: _Reply) -> Exchange:
        # A line is written as its block ends, often before the reason to stop is known.
        defaults = {"type": "message", "role": "assistant", "stop_reason": "tool_use" if reply.calls else "end_turn"}
        body = with_list(defaults | reply.fields, "content", reply.node.blocks)
        return self._turn(reply, RawResponse(status=200, body=body))

    def _turn(self, reply: _Reply, answer: RawResponse) -> Exchange:
        thread, model = reply.node.thread, string(reply.fields.get("model"))
        # The first snapshot with tools is written only after the first reply.
        setup = reply.setup if reply.setup.tools else self._setups[thread]
        names = ("x-claude-code-session-id", "x-claude-code-agent-id")
        self._paths[thread].move_to(reply.node.parent)
        return self._paths[thread].exchange(
            {"model": model} | setup.fields(),
            answer,
            at=reply.at,
            agent=AGENT,
            headers={name: value for name, value in zip(names, thread, strict=True) if value},
            source=reply.source,
            may_exceed_sent="claude" in model,  # it clears old tool results with no line for that
        )

    def _changing(self, node: _Node) -> _Node:
        """A late line changes a message that a path already holds, as the result of a slow call does."""
        if node.was_sent:
            self._paths.clear()
        return node

    def _user(self, content: list[dict[str, Any]], parent: _Node | None, thread: _Thread) -> _Node | None:
        own: list[bytes] = []
        for block in content:
            caller = self._callers.pop(string(block.get("tool_use_id")), None)
            (self._changing(caller).results if caller else own).append(unicode.encode_json(block))
        return _Node(parent, thread, "user", own) if own else parent

    def _assistant(
        self, message: dict[str, Any], parent: _Node | None, thread: _Thread, source: str, at: float
    ) -> _Node:
        reply = self._open.setdefault(
            thread, _Reply(_Node(parent, thread, "assistant"), source, at, self._setups[thread])
        )
        is_first = not reply.fields
        reply.fields |= {key: value for key, value in message.items() if key != "content" and value is not None}
        for block in blocks(message.get("content")):
            self._changing(reply.node).blocks.append(unicode.encode_json(block))
            if block.get("type") == "tool_use":
                reply.calls = True
                self._callers[string(block.get("id")) or "unnamed"] = reply.node
        # The user's side may have spoken between two lines of the reply.
        return parent if not is_first and parent and reply.node in parent.lineage() else reply.node


def _attached(attachment: dict[str, Any], line: dict[str, Any]) -> list[dict[str, Any]]:
    """The blocks that an attachment adds to the history."""
    if attachment.get("type") == "queued_command":
        return blocks(attachment.get("prompt"))
    texts = [note.get("content") for note in mappings(line.get("rendered"))]
    if not texts and attachment.get("type") == "instructions":
        files = mappings(attachment.get("files"))
        texts = [_RULE_FILE.format(string(file.get("path")), string(file.get("content"))) for file in files]
    return [block for piece in texts for block in blocks(piece)]


def recognises(value: Any) -> bool:
    line = mapping(value)
    return "type" in line and any(key in line for key in _OWN_KEYS) and not {"messages", "request"} & line.keys()


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    log = _Log()
    for document in documents:
        line = mapping(document.value)
        if "type" not in line:
            notify(Notice(document.source, 'not a line of a Claude Code log: it has no "type".'))
        elif line["type"] in ("user", "assistant") and "content" not in mapping(line.get("message")):
            notify(Notice(document.source, 'the line has no "message" with "content".'))
        elif line["type"] not in ("user", "assistant") and "role" in mapping(line.get("message")):
            notify(Notice(document.source, 'the line holds a message, but its "type" is not user or assistant.'))
        else:
            yield from log.add(line, document.source)
    yield from log.close()


IMPORTER = Importer(recognises=recognises, read=read)
