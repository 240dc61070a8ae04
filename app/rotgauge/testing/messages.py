"""Reads the messages of a request, as values that equal the texts or message dicts that a test holds."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rotgauge import wire
from rotgauge.model.context import Api, Context, Kind, Message, Role
from rotgauge.privacy import mask
from rotgauge.testing.mismatch import explain
from rotgauge.wire.apis import DIALECTS

Expected = str | Mapping[str, Any]

_INSTRUCTING = (Role.SYSTEM, Role.DEVELOPER)
_LONGEST_LABEL = 50


@dataclass(frozen=True, eq=False)
class SentMessage:
    """A message in a request. It equals its text, or another message with the same role and text."""

    role: str
    text: str
    """Its words and tool results, and each tool call as `name(arguments)`, a line each."""

    def __eq__(self, other: object) -> bool:
        if isinstance(other, SentMessage):
            return (self.role, self.text) == (other.role, other.text)
        return self.text == other if isinstance(other, str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.text)


def messages_in(context: Context) -> list[SentMessage]:
    """In the order in which the model reads them, with the system prompt first on every API."""
    listed = (message for message in (context.preamble, *context.messages) if message)
    return [_sent(message) for message in listed if any(b.kind is not Kind.REASONING for b in message.blocks)]


def mismatch(context: Context, expected: Iterable[Expected], known: Iterable[Expected]) -> str | None:
    """Why the request's messages are not the expected ones, or None. Instructions count only if one is expected."""
    sent, wanted, every = messages_in(context), _read(expected, context.api), _read(known, context.api)
    instructions = [message for message in sent if message.role in _INSTRUCTING]
    if not any(one in instructions or getattr(one, "role", None) in _INSTRUCTING for one in wanted):
        sent = [message for message in sent if message not in instructions]
    if sent == wanted:
        return None

    def label(message: SentMessage | str) -> str:
        text = mask(message if isinstance(message, str) else message.text)
        quoted = repr(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")
        named = quoted if isinstance(message, str) else f"{message.role} {quoted}"
        return f"#{every.index(message) + 1} {named}" if message in every else named

    return explain("messages", list(sent), list(wanted), list(every), label)


def _read(messages: Iterable[Expected], api: Api) -> Sequence[SentMessage | str]:
    """A dict is read as the proxy reads it, so that any spelling of its content gives the same text."""
    read: list[SentMessage | str] = []
    for message in messages:
        if isinstance(message, str | SentMessage):
            read.append(message)
            continue
        if not isinstance(message, Mapping):
            raise TypeError(f"A message is a text or a dict with its role and content, not {type(message).__name__}.")
        body = {"model": "any", DIALECTS[api].LIST: [dict(message)]}
        context = wire.Reader(0).request(api, json.dumps(body, default=_dumped).encode())
        read += messages_in(context) if context else ()
    return read


def _dumped(value: Any) -> Any:
    """Agents keep the SDKs' own objects inside their messages."""
    if not hasattr(value, "model_dump"):
        raise TypeError(f"A message holds a {type(value).__name__}, which is not JSON.")
    return value.model_dump(mode="json", exclude_none=True)


def _sent(message: Message) -> SentMessage:
    lines = [
        f"{block.name}({block.text})" if block.kind is Kind.TOOL_CALL else block.text
        for block in message.blocks
        if block.kind in (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT)
    ]
    # The reader cuts pasted tool output out of a text, and those pieces add up to the text.
    joiner = "" if any(block.pasted for block in message.blocks) else "\n"
    return SentMessage(message.role.value, joiner.join(lines))
