"""Imports the sessions that `opencode export` prints. They lack the system prompt, the rule files and the tools.

Each step of an assistant's message is a reply, and its tool parts hold the results too. After a compaction, a request
has the summary and then the messages that were kept. A pruned result is replaced from the time at which it was pruned.
"""

from collections.abc import Iterator
from typing import Any

from rotgauge.importers import chat
from rotgauge.importers.history import History
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.values import epoch, number
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.wire.values import Json, mapping, mappings, string

AGENT = "opencode"

# The words in which the client sends these, and so in which `catalogue/data` knows them.
_SUMMARY_REQUEST = "What did we do so far?"
_PRUNED = "[Old tool result content cleared]"
_ROOT = "Working directory: {}"
_SENT_AS_TEXT = ("text/plain", "application/x-directory")
_FINISHES = {"length": "length", "content-filter": "content_filter"}


def recognises(value: Any) -> bool:
    return any({"info", "parts"} <= message.keys() for message in mappings(mapping(value).get("messages"))[:1])


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    for document in documents:
        session = mapping(document.value)
        messages = session.get("messages")
        if isinstance(messages, list) and all("role" in mapping(mapping(message).get("info")) for message in messages):
            yield from _turns(mapping(session.get("info")), messages, document.source)
        else:
            notify(Notice(document.source, 'not an opencode export: expected "messages" with "info" and "parts".'))


def _turns(session: Json, messages: list[Json], source: str) -> Iterator[Exchange]:
    root = string(session.get("directory"))
    prompt = [chat.message("system", _ROOT.format(root))] if root else []
    history = History(Api.CHAT, prompt)
    kept: list[Json] = []
    prunings = sorted({_pruned_at(part) for message in messages for part in mappings(message.get("parts"))} - {0})
    for index, message in enumerate(messages):
        info = message["info"]
        now = epoch(mapping(info.get("time")).get("created"), 1000)
        is_summary = info.get("summary") is True
        if is_summary and not info.get("error"):
            kept = _after_compaction(messages, index)
        if is_summary or (prunings and prunings[0] <= now and info["role"] == "assistant"):
            prunings = [at for at in prunings if at > now]
            steps = ((old["info"], parts) for old in kept for parts in _steps(old))
            history = History(Api.CHAT, [*prompt, *(sent for step in steps for sent in _sent(*step, now))])
        if is_summary:  # its request was another agent's, which the user's rules do not bind
            continue
        for parts in _steps(message):
            if info["role"] == "assistant" and (answer := _response(info, parts)):
                yield history.exchange(
                    {"model": string(info.get("modelID"))},
                    answer,
                    at=now,
                    agent=AGENT,
                    headers={"x-session-affinity": string(session.get("id")) or source},
                    source=source,
                    may_exceed_sent=True,
                )
            history.extend(_sent(info, parts, now))
        kept.append(message)


def _after_compaction(messages: list[Json], summary: int) -> list[Json]:
    """The request for the summary at this index, the summary, and the older messages that stay."""
    ids = [message["info"].get("id") for message in messages[:summary]]
    parent = messages[summary]["info"].get("parentID")
    asked = ids.index(parent) if parent and parent in ids else max(summary - 1, 0)
    tail = next(filter(None, (part.get("tail_start_id") for part in mappings(messages[asked].get("parts")))), None)
    return [messages[asked], messages[summary], *(messages[ids.index(tail) : asked] if tail and tail in ids else ())]


def _steps(message: Json) -> list[list[Json]]:
    """A message's parts, for each call of the model. Older versions keep a whole tool loop in one message."""
    steps: list[list[Json]] = [[]]
    for part in mappings(message.get("parts")):
        if part.get("type") == "step-start" and any(earlier.get("type") == "step-start" for earlier in steps[-1]):
            steps.append([])
        steps[-1].append(part)
    return steps


def _sent(info: Json, parts: list[Json], now: float) -> list[Json]:
    """A step as later requests have it: a message, and the results of its calls."""
    message = _message(info, parts)
    failed = info.get("error") and mapping(info["error"]).get("name") != "MessageAbortedError"
    if failed or not (message["content"] or "tool_calls" in message):
        return []
    return [message, *(_result(part, now) for part in parts if part.get("type") == "tool")]


def _message(info: Json, parts: list[Json]) -> Json:
    content, calls = [], []
    for part in parts:
        kind = part.get("type")
        if kind == "text" and part.get("text") and not part.get("ignored"):
            content.append(chat.text_part(part["text"]))
        elif kind == "compaction":
            content.append(chat.text_part(_SUMMARY_REQUEST))
        elif kind == "file" and part.get("mime") not in _SENT_AS_TEXT:
            content.append(_file(part))
        elif kind == "tool":
            calls.append(chat.tool_call(part.get("callID"), part.get("tool"), mapping(part.get("state")).get("input")))
    return chat.message(string(info["role"]), content, calls)


def _result(part: Json, now: float) -> Json:
    state = mapping(part.get("state"))
    if state.get("status") != "completed":
        return chat.tool_result(part.get("callID"), string(state.get("error")) or "[interrupted]", failed=True)
    if 0 < _pruned_at(part) <= now:
        return chat.tool_result(part.get("callID"), _PRUNED)
    content = [chat.text_part(state.get("output")), *map(_file, mappings(state.get("attachments")))]
    return chat.tool_result(part.get("callID"), content, failed=bool(mapping(state.get("metadata")).get("exit")))


def _file(part: Json) -> Json:
    return chat.media_part(string(part.get("mime")), part.get("url"))


def _pruned_at(part: Json) -> float:
    at = mapping(mapping(part.get("state")).get("time")).get("compacted")
    return epoch(at, 1000) if at else 0


def _response(info: Json, parts: list[Json]) -> RawResponse | None:
    """None for a step that the user stopped, or that no model wrote."""
    finish = next((part for part in parts if part.get("type") == "step-finish"), None)
    if finish is None:
        error = mapping(info.get("error"))
        details = mapping(error.get("data"))
        if error.get("name") == "ContextOverflowError":
            return chat.failure(400, string(details.get("message")), "context_length_exceeded")
        status = number(details.get("statusCode"))
        return chat.failure(status, string(details.get("message"))) if 400 <= status < 600 else None
    tokens = mapping(finish.get("tokens"))
    read, written = (number(mapping(tokens.get("cache")).get(name)) for name in ("read", "write"))
    output = number(tokens.get("output")) + number(tokens.get("reasoning"))
    counts = chat.usage(number(tokens.get("input")) + read + written, output, read, written)
    return chat.response(_message(info, parts), counts, _FINISHES.get(string(finish.get("reason")), "stop"))


IMPORTER = Importer(recognises=recognises, read=read)
