"""The load tests of rotgauge alone. Each starts a new process, so that it measures only its own memory."""

import asyncio
import itertools
import time
import tracemalloc
from collections.abc import AsyncIterator, Iterator
from statistics import fmean

from bench.corpus import Figure, at_most
from bench.speed.servers import PATIENCE_SECONDS, MeasurementError, Server
from bench.speed.stage import Testbed, percentile
from rotgauge.engine import Engine
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.settings import Settings

LEVEL = 1.05
"""Memory is level if the last tenth of a run holds at most this many times what the sixth tenth did."""
_SHAPES = {
    "context": lambda times: {"tokens": 90_000 * times, "length": 100},
    "messages": lambda times: {"tokens": 90_000 * times, "length": 400 * times},
    "images": lambda times: {"tokens": 1000, "length": 2, "images": 10 * times},
}
_TICK_SECONDS = 0.01
_BATCH = 500


async def scaling(testbed: Testbed) -> AsyncIterator[Figure]:
    for name, shape in _SHAPES.items():
        sizes = [[testbed.traffic.agent(4, **shape(times)) for _ in range(10 // times)] for times in (1, 10)]
        cpu, more_cpu = [await _cpu(testbed, runs) for runs in sizes]
        memory, more_memory = [_peak_megabytes(runs[0]) for runs in sizes]
        yield at_most(f"ten times the {name}: CPU, {cpu * 1e3:.0f} to {more_cpu * 1e3:.0f} ms", more_cpu / cpu, 12)
        yield at_most(f"ten times the {name}: memory, {memory:.1f} to {more_memory:.1f} MB", more_memory / memory, 12)


async def _cpu(testbed: Testbed, runs: list[list[bytes]]) -> float:
    """The mean seconds for a new conversation's first turns."""
    async with testbed.fresh() as server:
        # What is loaded on first use would pad the smaller figure.
        await server.ask_all(testbed.traffic.agent(3, tokens=5000, length=10, images=1))
        before = await server.settle()
        for bodies in zip(*runs, strict=True):
            await server.ask_all(bodies, clients=len(runs))
            await server.settle()
        cpu = server.cpu() - before
        await server.verify()
        return cpu / len(runs)


def _peak_megabytes(bodies: list[bytes]) -> float:
    """Of the engine's Python objects. In a process's RSS, a small conversation hides in pages that were free."""
    # Another engine first loads all that these bodies need, and reads their prompt.
    Engine(Settings()).inspect(Call(api=Api.CHAT, body=bodies[0]))
    engine = Engine(Settings())
    tracemalloc.start()
    for body in bodies:
        engine.inspect(Call(api=Api.CHAT, body=body))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


async def giant(testbed: Testbed) -> AsyncIterator[Figure]:
    async with testbed.fresh() as server:
        # A rate that the machine cannot keep up would measure a queue that only grows.
        tick = max(_TICK_SECONDS, 3 * fmean(await server.ask_all(testbed.traffic.chats(testbed.count(100)))))
        chats = testbed.traffic.chats(100_000, width=50)
        quiet: list[list[float]] = []
        beside: list[float] = []
        rounds = testbed.count(3)
        for number in range(1, rounds + 1):
            (body,) = testbed.traffic.agent(1, tokens=1_000_000, length=2000)
            await server.settle()
            quiet.append(await _steadily(server, chats, tick, asyncio.create_task(asyncio.sleep(1.5))))
            beside += await _steadily(server, chats, tick, asyncio.create_task(_inspected(server, body, number)))
        await server.verify()
        tokens = (await server.metrics())('context_tokens_sum{agent="giant"') / rounds
    # The calmest round: one stall, as when something is loaded on first use, would hide any rise.
    alone = min(quiet, key=lambda times: percentile(times, 0.99))
    low, high = (percentile(times, 0.99) * 1e3 for times in (alone, beside))
    yield Figure(f"p99 in ms of {len(alone)} small requests, {1 / tick:.0f} a second", f"{low:.1f}")
    yield Figure(f"p99 in ms of {len(beside)} beside {tokens:,.0f} new tokens", f"{high:.1f}")
    yield at_most("rise in ms", high - low, 50, ".1f")


async def _inspected(server: Server, body: bytes, number: int) -> None:
    await server.ask(body, agent="giant")
    for _ in range(PATIENCE_SECONDS * 5):
        if (await server.metrics())('context_tokens_count{agent="giant"') >= number:
            return
        await asyncio.sleep(0.2)
    raise MeasurementError("the large request was not inspected")


async def _steadily(server: Server, bodies: Iterator[bytes], tick: float, until: asyncio.Task) -> list[float]:
    """Sends at a fixed rate. A client that waited for each answer would see a long stall as one slow request."""
    asked = []
    for body in bodies:
        asked.append(asyncio.create_task(server.ask(body)))
        await asyncio.sleep(tick)
        if until.done():
            break
    await until
    return await asyncio.gather(*asked)


async def streams(testbed: Testbed) -> AsyncIterator[Figure]:
    count = testbed.count(1000)
    bodies = list(testbed.traffic.chats(count, turns=1, stream=True))
    async with testbed.fresh() as server:
        await testbed.direct.pace(0, 0.03 * testbed.scale)
        began = time.perf_counter()
        results = await asyncio.gather(*map(server.ask, bodies), return_exceptions=True)
        seconds = time.perf_counter() - began
        await testbed.direct.pace(0, 0.001)
        errors = [result for result in results if isinstance(result, BaseException)]
        yield at_most(f"errors in {count:,} streams at once, over {seconds:.0f} s", len(errors), 0, "d")
        if errors:
            yield Figure(f"the first: {errors[0]!r}", "")
        await server.verify()
        yield Figure("peak memory in MB", f"{server.megabytes('VmHWM'):.0f}")


async def endurance(testbed: Testbed) -> AsyncIterator[Figure]:
    bodies = testbed.traffic.chats(testbed.turns, turns=10, width=50)
    batch = min(_BATCH, testbed.turns // 10)
    deadline = time.monotonic() + PATIENCE_SECONDS + testbed.turns / 50
    samples = []
    async with testbed.fresh() as server:
        for sent in range(0, testbed.turns, batch):
            if time.monotonic() > deadline:
                raise MeasurementError(f"time ran out after {sent:,} turns")
            await server.ask_all(itertools.islice(bodies, batch), clients=8)
            await server.verify()
            samples.append(server.megabytes())
        await server.settle()
        await server.verify()
        peak = server.megabytes("VmHWM")
    tenths = [fmean(samples[len(samples) * at // 10 : len(samples) * (at + 1) // 10]) for at in range(10)]
    print("  MB in each tenth of the run:", *(f"{size:.0f}" for size in tenths))
    yield at_most(f"peak MB, {testbed.turns:,} turns in {testbed.turns // 10:,} conversations", peak, 300, ".0f")
    yield at_most("memory in the last tenth over the sixth", tenths[9] / tenths[5], LEVEL, ".3f")
