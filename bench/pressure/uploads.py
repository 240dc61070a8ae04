"""200 requests of 20 MB at once, to a proxy that may allocate 1 GB and has a slow upstream."""

import asyncio
import resource
from collections import Counter
from collections.abc import AsyncIterator

import aiohttp

from bench.corpus import Figure, at_least, at_most
from bench.pressure.sending import drained
from bench.speed.servers import PATIENCE_SECONDS
from bench.speed.stage import Testbed
from bench.speed.traffic import MODEL, encode

BODY_BYTES = 20_000_000
CAP_BYTES = 1_000_000_000
_UPSTREAM_SECONDS = 10
_PIECE = 250_000


async def uploads(testbed: Testbed) -> AsyncIterator[Figure]:
    count = testbed.count(200)
    # All requests share these bytes, so that the client needs no 4 GB. Their first words differ, and miss the cache.
    piece = encode(testbed.traffic.texts.cut("tool", _PIECE, 1))[1:-1]
    async with (
        testbed.fresh() as server,
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(PATIENCE_SECONDS)
        ) as session,
    ):
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        await testbed.direct.pace(_UPSTREAM_SECONDS, 0.001)
        asked = (_outcome(session, server.url, number, piece) for number in range(count))
        outcomes = Counter(await asyncio.gather(*asked))
        await testbed.direct.pace(0, 0.001)
        await drained(server)
        await server.ask(next(testbed.traffic.chats(1)))
        peak, total = server.megabytes("VmHWM"), await server.metrics()
    relayed, refused = outcomes.pop("relayed", 0), outcomes.pop("refused", 0)
    yield at_least(f"relayed, of {count}; {refused} got a 503 with retry-after", relayed, 1, "d")
    yield at_most(f"other outcomes {dict(outcomes) or ''}", outcomes.total(), 0, "d")
    # A MemoryError would be counted as one of these.
    faults = total("internal_errors_total") - total('internal_errors_total{stage="shed"')
    yield at_most("internal errors", int(faults), 0, "d")
    yield at_most("peak memory in MB", peak, CAP_BYTES / 2**20, ".0f")


async def _outcome(session: aiohttp.ClientSession, url: str, number: int, piece: bytes) -> str:
    opening = b'{"messages":[{"role":"user","content":"Read log %d."},{"role":"user","content":"%d ' % (number, number)
    pieces = [opening, *[piece] * (BODY_BYTES // len(piece) + 1), b'"}],"model":"%b"}' % MODEL.encode()]

    async def body() -> AsyncIterator[bytes]:
        for one in pieces:
            yield one

    headers = {"content-type": "application/json", "content-length": str(sum(map(len, pieces)))}
    try:
        async with session.post(f"{url}/v1/chat/completions", data=body(), headers=headers) as response:
            answer = await response.read()
    except (aiohttp.ClientError, TimeoutError) as error:
        return type(error).__name__
    if response.status == 503 and "retry-after" in response.headers and b"max_inflight_bytes" in answer:
        return "refused"
    return "relayed" if response.status == 200 and b'"choices"' in answer else f"status {response.status}"
