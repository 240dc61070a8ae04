"""Makes a request safe to send many times: it is not stored, not streamed, and runs no tool.

- A `seed` and signed reasoning are left out. Of the headers only `anthropic-beta` is sent, and is inferred from the
  body if there were none. A Messages request from a log gets `max_tokens` 8,192.
- Tools that the provider runs are left out. A request that might still run something is not replayed: one with a tool
  of an unknown type or a pending approved MCP call, or that continues a stored Messages thread.
- With `previous_response_id`, only the new items can be changed, and `tool_choice` allows only the request's own tools.
- Requests have `store: false` where the server takes it. One that names a stored `conversation` is refused, as replays
  would add to it.
"""

import json
from typing import Any

from rotgauge import wire
from rotgauge.experiments.samples import ExperimentError
from rotgauge.model.context import Api

_DROPPED = {
    # OpenAI refuses `metadata` on a completion that it does not store.
    Api.CHAT: ("stream", "stream_options", "n", "metadata"),
    Api.RESPONSES: ("stream", "stream_options", "background", "background_options"),
    Api.MESSAGES: ("stream", "thread"),
}
_MAX_TOKENS = 8192
"""For a Messages request from a log, which does not record the limit that this API requires."""


def replayable(api: Api, body: bytes) -> bytes:
    fields = _decoded(body)
    if api is Api.RESPONSES and fields.get("conversation"):
        raise ExperimentError("The request names a stored conversation, and each replay would be added to it.")
    _remove_hosted_tools(fields)
    for name in _DROPPED[api]:
        fields.pop(name, None)
    if api is not Api.MESSAGES:
        fields["store"] = False
    elif "messages" in fields:
        fields.setdefault("max_tokens", _MAX_TOKENS)
    return json.dumps(fields, separators=(",", ":")).encode()


def has_hosted_tools(body: bytes) -> bool:
    """Whether `replayable` leaves a tool out."""
    return _remove_hosted_tools(_decoded(body))


def _decoded(body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ExperimentError("The request is not a JSON object.")
    return fields


def _remove_hosted_tools(fields: dict[str, Any]) -> bool:
    try:
        return wire.remove_hosted_tools(fields)
    except wire.UnsafeEdit as why:
        raise ExperimentError(
            f"The request is not replayed: {why}. Take that out of a copy of the request, and give the copy."
        ) from None


def without_store(body: bytes) -> bytes:
    """For a Chat Completions server that does not know the field, and so stores nothing."""
    return json.dumps({k: v for k, v in json.loads(body).items() if k != "store"}, separators=(",", ":")).encode()
