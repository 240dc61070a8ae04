"""Sends a fleet's requests without waiting for the analysis."""

import asyncio
import time
from collections.abc import Iterable, Sequence

from bench.speed.fleet_traffic import Fleet, Request
from bench.speed.servers import PATIENCE_SECONDS, MeasurementError, Server

Round = list[Request]


def rounds_of(fleets: Iterable[Fleet]) -> list[Round]:
    """A round of each. They are made ahead, since making them would add to the latencies."""
    return [list(fleet.round()) for fleet in fleets]


async def send(
    servers: Sequence[Server], rounds: Sequence[Round], rate: float | None = None
) -> list[tuple[str, float]]:
    """Returns each request's agent and seconds.

    A conversation's turn follows its last reply, and goes to the next server. With no `rate`, nothing else holds it up.
    """

    async def turn(server: Server, agent: str, body: bytes, before: asyncio.Task | None) -> tuple[str, float]:
        if before:
            await before
        return agent, await server.ask(body, agent)

    began, asked, latest = time.monotonic(), [], {}
    for number, requests in enumerate(rounds):
        for place, (agent, body) in enumerate(requests):
            await asyncio.sleep(began + len(asked) / rate - time.monotonic() if rate else 0)
            server = servers[(number + place) % len(servers)]
            latest[place] = asyncio.create_task(turn(server, agent, body, latest.get(place)))
            asked.append(latest[place])
    return await asyncio.gather(*asked)


async def drained(server: Server) -> float:
    """Waits until the backlog is empty, and returns the server's CPU seconds."""
    deadline = time.monotonic() + 2 * PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if not (await server.metrics())("backlog_steps ?"):
            return await server.settle()
        await asyncio.sleep(0.3)
    raise MeasurementError(f"{server.name} never cleared its backlog")
