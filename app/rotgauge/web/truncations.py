"""The route at which an agent reports what it cut itself.

The body may have up to 4,096 bytes. The log shows at most 60 reports of a kind in a minute.
"""

import json
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from rotgauge.model.call import DEFAULT_AGENT
from rotgauge.model.findings import TruncationKind
from rotgauge.settings import Settings, nearest
from rotgauge.web.auth.access import refusal
from rotgauge.web.responses import error_response, json_response

PATH = "/rotgauge/api/truncations"
MAX_BODY_BYTES = 4096
MAX_COUNT = 1_000_000
_FIELDS = ("agent", "kind", "count", "model")
_EXAMPLE = '{"agent": "slides", "kind": "newest_image", "count": 1}'

OnTruncation = Callable[[str, str, TruncationKind, int], None]
"""Takes the agent, the model or "", the kind and the count."""


def truncations_router(settings: Settings, count: OnTruncation) -> APIRouter:
    async def report(request: Request) -> Response:
        # A browser names the page's origin on every POST, and no agent does. A page must pass the private guard.
        if "origin" in request.headers and refusal(request, settings) is not None:
            return error_response(403, "The Origin header names another site, whose pages may not post here.")
        if request.method != "POST":
            return error_response(405, f"This route takes POST, not {request.method}.", {"allow": "POST"})
        body = b""
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    return error_response(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send {_EXAMPLE}.")
            agent, model, kind, times = _read(body, request.headers.get("x-rotgauge-agent", ""))
        except ClientDisconnect:
            return error_response(400, "The body was cut off.")
        except ValueError as error:
            return error_response(400, str(error))
        count(agent, model, kind, times)
        return json_response({"kind": kind, "counted": times})

    router = APIRouter()
    router.add_api_route(PATH, report, methods=["POST", "GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS"])
    return router


def _read(body: bytes, header_agent: str) -> tuple[str, str, TruncationKind, int]:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError(f"The body must be one JSON object, as {_EXAMPLE}.")
    for name in fields.keys() - _FIELDS:
        raise ValueError(f"Unknown field {name[:50]!r}. Did you mean {nearest(name[:50], _FIELDS)}?")
    kind, times = fields.get("kind"), fields.get("count", 1)
    if kind not in list(TruncationKind):
        raise ValueError(f"`kind` must be one of {', '.join(TruncationKind)}.")
    if type(times) not in (int, float) or not 1 <= times <= MAX_COUNT or times % 1:
        raise ValueError(f"`count` must be a whole number from 1 to {MAX_COUNT:,}.")
    agent = _name(fields, "agent") or header_agent.strip() or DEFAULT_AGENT
    return agent, _name(fields, "model"), TruncationKind(kind), int(times)


def _name(fields: dict[str, Any], key: str) -> str:
    name = fields.get(key)
    if not isinstance(name, str | None):
        raise ValueError(f"`{key}` must be a string.")
    return (name or "").strip()
