"""Short ways to put bodies through the wire package."""

import json

from rotgauge.wire import Reader
from rotgauge.wire.apis import DIALECTS


def read(api, body):
    return Reader(1 << 24).request(api, body if isinstance(body, bytes) else json.dumps(body).encode())


def blocks(api, *items):
    context = read(api, {DIALECTS[api].LIST: items})
    return [block for message in context.messages for block in message.blocks]


def stream(*events):
    return b"".join(b"data: " + json.dumps(event).encode() + b"\n\n" for event in events)


def delta(finish=None, **fields):
    return {"id": "c1", "choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}
