"""Imports Codex's rollout logs, which list the items of a Responses history in order, mixed with events.

One reply is a run of the model's items. Its request is the base instructions and the items before it, less any
rollback. A `compacted` line replaces the history, and a full window is an overflow.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from rotgauge.importers import chat
from rotgauge.importers.codex_forks import inherited_lines
from rotgauge.importers.history import History
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.unrolling import is_output
from rotgauge.importers.values import moment, with_list
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire.values import mapping, mappings, string

AGENT = "codex"

_LINE_TYPES = ("session_meta", "response_item", "turn_context", "event_msg", "compacted")
_OPENING = 3
_NEVER_SENT = ("ghost_snapshot",)
# What Codex itself says in the user's name.
_CONTEXT_OPENINGS = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>")


@dataclass(frozen=True, slots=True)
class _Item:
    encoded: bytes
    role: str
    is_prompt: bool
    instructions: str
    """A developer message's text."""

    @classmethod
    def of(cls, item: dict[str, Any]) -> "_Item":
        role = string(item.get("role"))
        sent = {key: value for key, value in item.items() if not key.startswith("internal_")}
        is_prompt = role == "user" and not _words(item).lstrip().startswith(_CONTEXT_OPENINGS)
        return cls(unicode.encode_json(sent), role, is_prompt, _words(item) if role == "developer" else "")


@dataclass
class _Reply:
    request: Exchange
    usage: dict[str, Any] | None
    items: list[bytes] = field(default_factory=list)
    words: str = ""
    ended: bool = False


class _Log:
    """Rebuilds requests and replies from a log's lines, one line at a time."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}
        self._headers: dict[str, str] = {}
        self._items: list[_Item] = []
        self._history = History(Api.RESPONSES)
        # It waits for the next reply, since its usage may be logged after its tools' output.
        self._reply: _Reply | None = None
        self._refused_at: int | None = None
        self._last_usage: dict[str, Any] | None = None
        self._early_usage: dict[str, Any] | None = None

    def add(self, kind: str, payload: dict[str, Any], source: str, at: float) -> Iterator[Exchange]:
        if kind == "session_meta":
            yield from self._begin(payload)
        elif kind == "turn_context" and payload.get("model"):
            self._fields["model"] = payload["model"]
        elif kind == "response_item" and payload.get("type") not in _NEVER_SENT:
            yield from self._item(payload, source, at)
        elif kind == "compacted":
            yield from self._compact(payload)
        elif kind == "token_usage_record":
            self._count(mapping(payload.get("usage")))
        elif kind == "event_msg" and payload.get("type") == "token_count":
            self._count(mapping(mapping(payload.get("info")).get("last_token_usage")))
        elif kind == "event_msg" and _is_overflow(payload) and self._refused_at != len(self._items):
            self._refused_at = len(self._items)  # two events can tell of one refusal
            yield from self.close()
            refusal = chat.failure(400, "context window exceeded", "context_length_exceeded")
            yield replace(self._request(source, at), answer=refusal)
        elif kind == "event_msg" and payload.get("type") in ("task_started", "task_complete") and self._reply:
            self._reply.ended = True  # a summary that the user asks for follows the last reply with no input between
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            yield from self.close()
            prompts = [index for index, item in enumerate(self._items) if item.is_prompt]
            if prompts and isinstance(turns := payload.get("num_turns"), int) and turns > 0:
                self._restart(self._items[: prompts[-turns:][0]])

    def close(self) -> Iterator[Exchange]:
        reply, self._reply = self._reply, None
        if reply:
            fields = {"object": "response", "status": "completed", "usage": reply.usage}
            yield replace(reply.request, answer=RawResponse(status=200, body=with_list(fields, "output", reply.items)))

    def inherit(self, lines: Iterator[dict[str, Any]]) -> None:
        """Starts a fork with its parent's history. The parent's own turns belong to its own log."""
        parent = _Log()
        for line in lines:
            deque(parent.add(string(line.get("type")), mapping(line.get("payload")), "", 0), maxlen=0)
        self._restart(parent._items)
        self._fields = parent._fields | self._fields
        self._last_usage = parent._last_usage

    @property
    def is_empty(self) -> bool:
        return not self._items

    def _begin(self, meta: dict[str, Any]) -> Iterator[Exchange]:
        # A thread names itself again when a setting changes, and an older fork names its origin before any item.
        # Any other such line opens another log that was joined on.
        if self._headers and (self.is_empty or meta.get("id") == self._headers["thread-id"]):
            return
        yield from self.close()
        instructions = string(mapping(meta.get("base_instructions")).get("text"))
        self._fields = {"instructions": instructions} if instructions else {}
        self._headers = {"thread-id": string(meta.get("id"))}
        self._early_usage, self._refused_at = None, None
        self._restart([])

    def _restart(self, items: list[_Item]) -> None:
        self._items, self._history = items, History(Api.RESPONSES, (item.encoded for item in items))

    def _request(self, source: str, at: float) -> Exchange:
        fields = self._fields | {"store": False}
        # Some versions log the base instructions as the first item too, and send only that.
        if any(item.instructions == fields.get("instructions") for item in self._items[:_OPENING] if item.instructions):
            del fields["instructions"]
        return self._history.exchange(fields, at=at, agent=AGENT, headers=self._headers, source=source)

    def _item(self, payload: dict[str, Any], source: str, at: float) -> Iterator[Exchange]:
        item = _Item.of(payload)
        if is_output(payload):
            if self._reply is None or self._reply.ended:
                yield from self.close()
                self._reply, self._early_usage = _Reply(self._request(source, at), self._early_usage), None
            self._reply.items.append(item.encoded)
            self._reply.words = _words(payload).strip()
        elif self._reply:
            self._reply.ended = True
        self._items.append(item)
        self._history.extend([item.encoded])

    def _count(self, counts: dict[str, Any]) -> None:
        """Attaches token usage to its reply. Codex logs it before or after the reply's items, often more than once."""
        usage = {
            "input_tokens": counts.get("input_tokens"),
            "input_tokens_details": {"cached_tokens": counts.get("cached_input_tokens")},
            "output_tokens": counts.get("output_tokens"),
        }
        if not usage["input_tokens"] or usage == self._last_usage:
            return
        self._last_usage = usage
        if self._reply and self._reply.usage is None:
            self._reply.usage = usage
        else:
            self._early_usage = usage

    def _compact(self, payload: dict[str, Any]) -> Iterator[Exchange]:
        summary = string(payload.get("message"))
        reply = self._reply
        # The summary is logged as a reply, but the request for it is not, and the user's rules do not bind it.
        if reply and not reply.ended and reply.words and summary.rstrip().endswith(reply.words):
            self._reply = None
        yield from self.close()
        self._early_usage = None
        if isinstance(payload.get("replacement_history"), list):
            self._restart([_Item.of(item) for item in mappings(payload["replacement_history"])])
        else:
            said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": summary}]}
            self._restart([*(item for item in self._items if item.role in ("user", "developer")), _Item.of(said)])


def _words(item: dict[str, Any]) -> str:
    return "".join(string(part.get("text")) for part in mappings(item.get("content")))


def _is_overflow(event: dict[str, Any]) -> bool:
    return (mapping(event.get("error")) or event).get("codex_error_info") == "context_window_exceeded"


def recognises(value: Any) -> bool:
    line = mapping(value)
    return line.get("type") in _LINE_TYPES and "payload" in line


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    log = _Log()
    for document in documents:
        line = mapping(document.value)
        kind, payload = string(line.get("type")), line.get("payload")
        if not kind or (kind in _LINE_TYPES and not isinstance(payload, dict)):
            notify(Notice(document.source, 'not a line of a Codex log: expected "type" and "payload".'))
        else:
            yield from log.add(kind, mapping(payload), document.source, moment(line.get("timestamp")))
            if kind == "session_meta" and log.is_empty:
                log.inherit(inherited_lines(mapping(payload), document.source, notify))
    yield from log.close()


IMPORTER = Importer(recognises=recognises, read=read)
