"""Imports mini-swe-agent's trajectories: one list of messages, in which each reply has its response under `extra`.

With a model on Responses, a reply is the whole response, and its `output` is what the next request sends.
"""

from collections.abc import Iterator
from typing import Any

from rotgauge.importers import chat
from rotgauge.importers.history import History
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.values import epoch, number
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire.values import Json, mapping, mappings, string

AGENT = "mini-swe-agent"

_NEVER_SENT = ("extra", "provider_specific_fields")
_REASONING = ("reasoning_content", "reasoning")
_BYTES_PER_TOKEN = 4


def recognises(value: Any) -> bool:
    return string(mapping(value).get("trajectory_format")).startswith(AGENT)


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    for document in documents:
        trajectory = mapping(document.value)
        messages = [message for message in mappings(trajectory.get("messages")) if message.get("role") != "exit"]
        if any(map(_is_reply, messages)):
            settings = mapping(mapping(mapping(trajectory.get("info")).get("config")).get("model"))
            yield from _turns(messages, string(settings.get("model_name")), document.source)
        else:
            notify(Notice(document.source, 'the trajectory has no reply in its "messages".', broken=not messages))


def _turns(messages: list[Json], model: str, source: str) -> Iterator[Exchange]:
    history = History(Api.RESPONSES if any("output" in one for one in filter(_is_reply, messages)) else Api.CHAT)
    unsent = _NEVER_SENT if _rereads_reasoning(messages) else _NEVER_SENT + _REASONING
    for message in messages:
        sent = _without(message, unsent)
        if _is_reply(message):
            extra = mapping(message.get("extra"))
            yield history.exchange(
                {"model": model or string(mapping(extra.get("response")).get("model"))},
                _response(message, sent),
                at=epoch(extra.get("timestamp", message.get("timestamp"))),
                agent=AGENT,
                headers={"x-rotgauge-conversation": source},
                source=source,
            )
        history.extend(mappings(sent.get("output")) if message.get("object") == "response" else [sent])


def _is_reply(message: Json) -> bool:
    return message.get("role") == "assistant" or message.get("object") == "response"


def _response(message: Json, sent: Json) -> RawResponse:
    if message.get("object") == "response":
        return RawResponse(status=200, body=unicode.encode_json(sent))
    recorded = _recorded(message)
    finish = next((string(choice.get("finish_reason")) for choice in mappings(recorded.get("choices"))), "")
    return chat.response(sent, mapping(recorded.get("usage")), finish or "stop")


def _rereads_reasoning(messages: list[Json]) -> bool:
    """Whether the last recorded usage is nearer to the history's size with its reasoning than without.

    The file always keeps the reasoning, but the library or the provider may have dropped it from each request.
    """
    size = reasoning = 0
    rereads = False
    for message in messages:
        if reported := number(mapping(_recorded(message).get("usage")).get("prompt_tokens")):
            rereads = reported * _BYTES_PER_TOKEN > size + reasoning / 2
        size += len(unicode.encode_json([message.get("content"), message.get("tool_calls")]))
        reasoning += max(len(string(message.get(name))) for name in _REASONING)
    return rereads


def _recorded(message: Json) -> Json:
    return mapping(mapping(message.get("extra")).get("response"))


def _without(message: Json, names: tuple[str, ...]) -> Json:
    return {name: value for name, value in message.items() if name not in names}


IMPORTER = Importer(recognises=recognises, read=read)
