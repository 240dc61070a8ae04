"""The benchmarks that compare rotgauge with other relays, on the same bytes and in alternating rounds."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from bench.corpus import Figure, at_most
from bench.speed.servers import Server
from bench.speed.stage import Testbed, percentile

ROUNDS = 3
CLIENTS = 16

Round = Callable[[], tuple[list[bytes], list[bytes]]]
"""Gives the warm-up requests, and the requests that are measured."""


@dataclass
class Cost:
    """One relay's CPU time, and the latency of each request."""

    cpu: float = 0
    times: list[float] = field(default_factory=list)


async def _compare(
    testbed: Testbed, bodies: Round, delay: float = 0, rounds: int = ROUNDS
) -> tuple[dict[str, float], dict[str, float]]:
    """Prints a table, and returns each contender's CPU and added p50 in ms."""
    servers = [testbed.direct, *await testbed.contenders()]
    costs: dict[str, Cost] = defaultdict(Cost)
    ours = next(server for server in servers if server.name == "rotgauge")
    earlier = await ours.metrics()
    for _ in range(rounds):
        opening, measured = bodies()
        for server in servers:
            await testbed.direct.pace(0, 0.001)
            await server.ask_all(opening)
            before = await server.settle() if opening and server is not testbed.direct else server.cpu()
            await testbed.direct.pace(delay, 0.001)
            costs[server.name].times += await server.ask_all(measured)
            if server is not testbed.direct:
                costs[server.name].cpu += await server.settle() - before
            await server.verify()
    await testbed.direct.pace(0, 0.001)

    later, direct = await ours.metrics(), costs["direct"].times
    tokens, turns = (later(name) - earlier(name) for name in ("context_tokens_sum", "context_tokens_count"))
    print(f"  {len(direct)} requests each, one at a time, of {tokens / turns:,.0f} tokens on average")
    print(f"  {'':<10}{'CPU ms':>10}{'added p50':>11}{'added p99':>11}{'a second':>10}{'MB':>7}")
    cpu, added = {}, {}
    for server in servers:
        name, times = server.name, costs[server.name].times
        rate = len(times) / sum(times)
        if server is testbed.direct:
            whole = f"p50 {percentile(times, 0.5) * 1e3:.2f} ms, p99 {percentile(times, 0.99) * 1e3:.2f} ms"
            print(f"  {name:<10}{whole:>32}{rate:>10.1f}")
            continue
        cpu[name] = costs[name].cpu / len(times) * 1e3
        added[name], tail = ((percentile(times, at) - percentile(direct, at)) * 1e3 for at in (0.5, 0.99))
        print(f"  {name:<10}{cpu[name]:>10.2f}{added[name]:>11.2f}{tail:>11.2f}{rate:>10.1f}{server.megabytes():>7.0f}")
    return cpu, added


def _ratios(what: str, values: dict[str, float], **ceilings: float) -> list[Figure]:
    figures = []
    for other, ceiling in ceilings.items():
        name = f"{what}: rotgauge over {other}"
        if values.get(other, 0) > 0:
            figures.append(at_most(name, values["rotgauge"] / values[other], ceiling, ".3f"))
        else:
            figures.append(Figure(name, "not measured"))
    if "remedies" in values and values["rotgauge"] > 0:
        figures.append(Figure(f"{what}: every remedy over none", f"{values['remedies'] / values['rotgauge']:.3f}"))
    return figures


def _next_turns(testbed: Testbed, turns: int) -> Round:
    def bodies() -> tuple[list[bytes], list[bytes]]:
        # It passes 100,000 tokens half way.
        run = testbed.traffic.agent(2 + turns, tokens=100_000 - 250 * turns)
        return run[:2], run[2:]

    return bodies


async def small(testbed: Testbed) -> AsyncIterator[Figure]:
    cpu, _ = await _compare(testbed, lambda: ([], list(testbed.traffic.chats(testbed.count(200)))))
    for figure in _ratios("CPU, small request", cpu, litellm=1 / 6, bare=2.5):
        yield figure


async def turn(testbed: Testbed) -> AsyncIterator[Figure]:
    cpu, _ = await _compare(testbed, _next_turns(testbed, testbed.count(40)))
    for figure in _ratios("CPU, next turn", cpu, litellm=1 / 6, headroom=1 / 10, bare=3):
        yield figure


async def stream(testbed: Testbed) -> AsyncIterator[Figure]:
    cpu, _ = await _compare(testbed, lambda: ([], list(testbed.traffic.chats(testbed.count(2), width=1, stream=True))))
    for figure in _ratios("CPU, 500-chunk stream", cpu, litellm=1 / 6, bare=1.5):
        yield figure


async def latency(testbed: Testbed) -> AsyncIterator[Figure]:
    # The figure is a millisecond or two of 200, which one slow spell of the machine in three rounds can decide.
    _, added = await _compare(testbed, _next_turns(testbed, testbed.count(8)), delay=0.2, rounds=4 * ROUNDS)
    for figure in _ratios("added p50, upstream taking 200 ms", added, bare=1.5):
        yield figure


async def throughput(testbed: Testbed) -> AsyncIterator[Figure]:
    bodies = list(testbed.traffic.chats(testbed.count(640), width=4 * CLIENTS))
    for server in [testbed.direct, *await testbed.contenders()]:
        yield Figure(f"small requests a second, {CLIENTS} clients: {server.name}", f"{await _rate(server, bodies):.0f}")


async def _rate(server: Server, bodies: list[bytes]) -> float:
    """Measures requests a second.

    The time to clear any backlog of analysis counts, or a short burst would look too good.
    """
    began = time.perf_counter()
    await server.ask_all(bodies, CLIENTS)
    await server.verify()
    seconds = time.perf_counter() - began
    await server.settle()
    return len(bodies) / seconds


async def start(testbed: Testbed) -> AsyncIterator[Figure]:
    seconds = {server.name: server.start_seconds for server in await testbed.contenders()}
    for name, value in seconds.items():
        yield Figure(f"seconds to the first answer: {name}", f"{value:.2f}")
    for figure in _ratios("start", seconds, litellm=1 / 6):
        yield figure
    yield at_most("seconds for --help, median of 5", percentile((_help() for _ in range(5)), 0.5), 0.4)


def _help() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "rotgauge", "--help"], check=True, capture_output=True, timeout=30)
    return time.perf_counter() - began
