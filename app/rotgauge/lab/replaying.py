"""Makes a request safe to send many times: it is not stored, not streamed, and runs no tool."""

import json
from typing import Any

from rotgauge import wire
from rotgauge.lab.errors import LabError
from rotgauge.model.context import Api


def replayable(api: Api, body: bytes) -> bytes:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise LabError("The request is not a JSON object.")
    if api is Api.RESPONSES and fields.get("conversation"):
        raise LabError("The request names a stored conversation, and each replay would be added to it.")
    if api is Api.CHAT:
        # Some OpenAI accounts store completions by default. `metadata` is allowed only on a stored one.
        fields.pop("metadata", None)
        body = _encoded(fields | {"store": False})
    return wire.for_replay(api, body)


def without_store(body: bytes) -> bytes:
    """For a Chat Completions server that does not know the field, and so stores nothing."""
    return _encoded({name: value for name, value in json.loads(body).items() if name != "store"})


def _encoded(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
