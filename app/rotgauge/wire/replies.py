"""Parses a response's body, as JSON or as an event stream, into a `Reply`."""

import re

from msgspec.structs import replace

from rotgauge.model.context import Api, Kind
from rotgauge.model.hashing import digest
from rotgauge.model.reply import Reply, Stop
from rotgauge.text import unicode
from rotgauge.wire import sse
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.errors import with_error
from rotgauge.wire.values import Json, load, mapping, mappings, mended

_LONGEST_PLAIN_ERROR = 4000
_ARRAY = re.compile(rb"\s*\[")
_SURROGATE = re.compile(rb"\\u[dD]")


def read_reply(api: Api, status: int, body: bytes) -> Reply:
    """From JSON or an event stream, whole or not. Bad input gives a failed reply, never an exception."""
    try:
        return _read(api, status, body)
    except RecursionError:
        return Reply(status=status, stop=Stop.OTHER)


def _read(api: Api, status: int, body: bytes) -> Reply:
    broken = Reply(status=status, stop=Stop.BROKEN)
    refused = status >= 300 and status != 499  # 499: the client left, perhaps with the whole answer
    if sse.is_stream(body) or (api is Api.GEMINI and not refused and _ARRAY.match(body)):
        document, whole = DIALECTS[api].assemble(body)
        if _SURROGATE.search(body):
            document = mapping(mended(document))
    else:
        value = load(body)
        if refused and body.strip():
            return with_error(broken, value or unicode.decode(body[:_LONGEST_PLAIN_ERROR]))
        if not isinstance(value, dict):
            return broken if not refused or status in (502, 504) else with_error(broken, None)
        document, whole = value, True
    reply = _completed(DIALECTS[api].read_reply(document, status, digest(body)))
    if error := _error(document):
        return with_error(reply, error)
    return reply if whole else replace(reply, stop=Stop.BROKEN)


def _error(document: Json) -> object:
    if "error" in (document.get("object"), document.get("type")):
        return document
    return document.get("error") or next((choice.get("error") for choice in mappings(document.get("choices"))), None)


def _completed(reply: Reply) -> Reply:
    """Adds what the blocks show in any API. Many servers say "stop" after a tool call."""
    blocks = [block for message in reply.messages for block in message.blocks]
    calls = any(block.kind is Kind.TOOL_CALL and not block.hosted for block in blocks)
    # The provider may be waiting for the client, so the text before these is no final answer.
    calls |= any(block.kind is Kind.OTHER and block.name == "mcp_approval_request" for block in blocks)
    calls |= bool(blocks) and blocks[-1].unknown
    return replace(
        reply,
        stop=Stop.TOOL_CALLS if calls and reply.stop is Stop.END else reply.stop,
        used_hosted_tools=reply.used_hosted_tools or any(block.hosted for block in blocks),
        provider_edited=reply.provider_edited or any(block.kind is Kind.COMPACTION for block in blocks),
    )
