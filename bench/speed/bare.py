"""The least that a relay can cost on rotgauge's stack: FastAPI, uvicorn with h11 and uvloop, and aiohttp.

python -m bench.speed.bare UPSTREAM PORT
"""

import sys
from collections.abc import AsyncIterator
from functools import cache

import aiohttp
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

_FRAMING = {"host", "content-length", "connection"}


def relay_to(upstream: str) -> FastAPI:
    app = FastAPI()

    @cache
    def session() -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(limit=0)
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False)

    @app.post("/{path:path}")
    async def relay(request: Request) -> Response:
        headers = [(name, value) for name, value in request.headers.items() if name not in _FRAMING]
        answer = await session().post(upstream + request.scope["path"], headers=headers, data=await request.body())
        kind = answer.headers["content-type"]
        if "content-length" in answer.headers:
            return Response(await answer.read(), answer.status, media_type=kind)
        return StreamingResponse(_chunks(answer), answer.status, media_type=kind)

    return app


async def _chunks(answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    async with answer:
        while chunk := await answer.content.readany():
            yield chunk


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
