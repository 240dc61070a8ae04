"""A scripted upstream that thinks on Anthropic's API, and signs its thinking over the history."""

import hashlib
import json
from typing import Any

from clients.drivers import Upstream
from rotgauge import wire
from rotgauge.model.context import Api

Json = dict[str, Any]
_BILLING = "x-anthropic-billing-header:"


class SigningUpstream(Upstream):
    """Answers 400 to a request whose system prompt, tools or messages differ from what a signature in it covers."""

    refusals = 0

    def answer(self, path: str, headers: dict[str, str], raw: bytes) -> tuple[int, str, list[bytes]]:
        if wire.api_for(path) is not Api.MESSAGES:
            return super().answer(path, headers, raw)
        signature = _next_signature(json.loads(raw))
        if signature is None:
            self.refusals += 1
            refusal = wire.error_body(Api.MESSAGES, 400, "Invalid `signature` in `thinking` block.")
            return 400, "application/json", [refusal]
        status, content_type, chunks = super().answer(path, headers, raw)
        if content_type != "text/event-stream":
            return status, content_type, chunks
        start, *rest = (json.loads(chunk.partition(b"data: ")[2]) for chunk in chunks)
        thinking: list[Json] = [
            {"type": "content_block_start", "content_block": {"type": "thinking", "thinking": "", "signature": ""}},
            {"type": "content_block_delta", "delta": {"type": "signature_delta", "signature": signature}},
            {"type": "content_block_stop"},
        ]
        events = [start, *(event | {"index": 0} for event in thinking)]
        events += [event | {"index": event["index"] + 1} if "index" in event else event for event in rest]
        return status, content_type, [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events]


def _next_signature(body: Json) -> str | None:
    """None if one in the request is wrong."""
    system = [block for block in _blocks(body.get("system")) if not block["text"].startswith(_BILLING)]
    prefix = hashlib.sha256(json.dumps([system, _blocks(body.get("tools"))], sort_keys=True).encode())
    for message in body["messages"]:
        for block in _blocks(message["content"]):
            if block["type"] != "thinking":
                prefix.update(json.dumps([message["role"], block], sort_keys=True).encode())
            elif block["signature"] != prefix.hexdigest():
                return None
    return prefix.hexdigest()


def _blocks(content: str | list[Json] | None) -> list[Json]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]
