"""Reads the small bodies that rotgauge's own routes take."""

from fastapi import Request
from starlette.requests import ClientDisconnect


async def read_body(request: Request, most_bytes: int) -> bytes | None:
    """None if the body is longer than that, or the client left before its end."""
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                return None
    except ClientDisconnect:
        return None
    return body
