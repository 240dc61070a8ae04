"""Imports Gemini CLI's chats, which lack the system prompt, the rule files and the tools.

An older chat is one object with `messages`. A newer one has a line for each message, and writes it again whenever it
changes. Lines with `$set`, `$patch` or `$rewindTo` rewrite the history, as a compaction does.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from rotgauge.importers.history import History
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.unrolling import gemini_response
from rotgauge.importers.values import moment
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire.values import Json, mapping, mappings, string

AGENT = "gemini-cli"

_COUNTS = {"input": "prompt", "output": "candidates", "cached": "cachedContent", "thoughts": "thoughts"}


class _Chat:
    """Rebuilds requests and replies from a chat's records, one at a time."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._messages: dict[str, Json] = {}
        self._history = History(Api.GEMINI)
        # The last message stays out of the history until the next one comes, since its calls are logged later.
        self._last: tuple[Json, str] | None = None

    def add(self, message: Json, source: str) -> Iterator[Exchange]:
        key = string(message.get("id")) or str(len(self._messages))
        if key not in self._messages:
            yield from self.close(message)
        elif self._last is None or self._last[0] is not self._messages[key]:
            self._messages[key] = message
            yield from self.rewrite({})
            return
        self._messages[key] = message
        self._last = message, source

    def rewrite(self, record: Json) -> Iterator[Exchange]:
        patch, replaced = mapping(record.get("$patch")), mapping(record.get("$set")).get("messages")
        if "$set" in record and replaced is None:
            return
        yield from self.close()
        if replaced is not None:
            self._messages = {string(message.get("id")): message for message in mappings(replaced)}
        if "$rewindTo" in record:
            self._messages = dict(takewhile(lambda pair: pair[0] != record["$rewindTo"], self._messages.items()))
        for update in (patch, *mappings(patch.get("updates"))):
            if (key := string(update.get("id"))) in self._messages and "content" in update:
                self._messages[key] = self._messages[key] | {"content": update["content"]}
        for key in _ids(patch.get("removeIds")):
            self._messages.pop(key, None)
        for key in filter(self._messages.__contains__, _ids(patch.get("orderIds"))):
            self._messages[key] = self._messages.pop(key)
        messages = list(self._messages.values())
        pairs = zip(messages, [*messages[1:], {}], strict=False)
        self._history = History(Api.GEMINI, (sent for pair in pairs for sent in _sent(*pair)))

    def close(self, following: Json | None = None) -> Iterator[Exchange]:
        if self._last is None:
            return
        (message, source), self._last = self._last, None
        # The client itself writes some messages in the model's name, as its thanks for a summary. Those are parts.
        is_own = isinstance(message.get("content"), list) and not (message.get("model") or message.get("tokens"))
        if message.get("type") == "gemini" and not is_own:
            usage = {
                f"{theirs}TokenCount": mapping(message.get("tokens")).get(ours) for ours, theirs in _COUNTS.items()
            }
            body = gemini_response(_said(message)) | {"usageMetadata": usage}
            yield self._history.exchange(
                {},
                RawResponse(status=200, body=unicode.encode_json(body)),
                at=moment(message.get("timestamp")),
                agent=AGENT,
                path=f"/v1beta/models/{string(message.get('model')) or 'gemini'}:generateContent",
                headers={"x-session-id": self._session},
                source=source,
                may_exceed_sent=True,
            )
        self._history.extend(_sent(message, following or {}))


def _sent(message: Json, following: Json) -> list[Json]:
    """A message as requests have it. Its calls hold their results, which newer chats repeat in the next message."""
    said = _said(message)
    if not said or message.get("type") not in ("user", "gemini"):
        return []
    if message["type"] == "user":
        is_command = string(message.get("content")).startswith("/")
        return [] if is_command else [{"role": "user", "parts": said}]
    results = [part for call in mappings(message.get("toolCalls")) for part in _result(call)]
    is_repeated = any("functionResponse" in part for part in _parts(following.get("content")))
    return [
        {"role": "model", "parts": said},
        *([{"role": "user", "parts": results}] if results and not is_repeated else []),
    ]


def _said(message: Json) -> list[Json]:
    parts = [part for part in _parts(message.get("content")) if not part.get("thought")]
    if any("functionCall" in part for part in parts):
        return parts
    calls = ({name: call.get(name) for name in ("id", "name", "args")} for call in mappings(message.get("toolCalls")))
    return parts + [{"functionCall": call} for call in calls]


def _result(call: Json) -> list[Json]:
    parts = _parts(call.get("result"))
    if any("functionResponse" in part for part in parts):
        return parts
    output = "".join(string(part.get("text")) for part in parts)
    return [{"functionResponse": {"name": call.get("name"), "response": {"output": output}}}]


def _parts(content: Any) -> list[Json]:
    listed = content if isinstance(content, list) else [content]
    return mappings([{"text": part} if isinstance(part, str) else part for part in listed if part])


def _ids(listed: Any) -> list[str]:
    return [string(key) for key in listed] if isinstance(listed, list) else []


def recognises(value: Any) -> bool:
    first = next(iter(mappings(mapping(value).get("messages"))), {})
    return {"sessionId", "projectHash"} <= mapping(value).keys() or (
        "sessionId" in mapping(value) and "role" not in first and first.get("type") in ("user", "gemini", "info")
    )


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    chat = _Chat("")
    for document in documents:
        record = mapping(document.value)
        if recognises(record):
            yield from chat.close()
            chat = _Chat(string(record["sessionId"]))
            for message in mappings(record.get("messages")):
                yield from chat.add(message, document.source)
        elif record.keys() & {"$set", "$patch", "$rewindTo"}:
            yield from chat.rewrite(record)
        elif {"id", "type"} <= record.keys():
            yield from chat.add(record, document.source)
        else:
            notify(Notice(document.source, 'not a line of a Gemini CLI chat: expected "id" and "type".'))
    yield from chat.close()


IMPORTER = Importer(recognises=recognises, read=read)
