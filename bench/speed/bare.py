"""The least that a relay can cost on rotgauge's stack: FastAPI, uvicorn with h11 and uvloop, and httpx on aiohttp.

python -m bench.speed.bare UPSTREAM PORT
"""

import sys
from collections.abc import AsyncIterator

import aiohttp
import httpx
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from httpx_aiohttp import AiohttpTransport

_FRAMING = {b"host", b"content-length", b"connection"}


def relay_to(upstream: str) -> FastAPI:
    app = FastAPI()
    # The transport without httpx's client, as in rotgauge: the client would make this baseline slower.
    transport = AiohttpTransport(client=lambda: aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))

    @app.post("/{path:path}")
    async def relay(request: Request) -> Response:
        headers = [(name, value) for name, value in request.headers.raw if name not in _FRAMING]
        answer = await transport.handle_async_request(
            httpx.Request("POST", upstream + request.scope["path"], headers=headers, content=await request.body())
        )
        kind = answer.headers["content-type"]
        if "content-length" in answer.headers:
            return Response(await answer.aread(), answer.status_code, media_type=kind)
        return StreamingResponse(_chunks(answer), answer.status_code, media_type=kind)

    return app


async def _chunks(answer: httpx.Response) -> AsyncIterator[bytes]:
    try:
        async for chunk in answer.aiter_raw():
            yield chunk
    finally:
        await answer.aclose()


if __name__ == "__main__":
    uvicorn.run(
        relay_to(sys.argv[1]),
        host="127.0.0.1",
        port=int(sys.argv[2]),
        http="h11",
        ws="none",
        timeout_keep_alive=650,
        proxy_headers=False,
        date_header=False,
        server_header=False,
        access_log=False,
        log_level="error",
    )
