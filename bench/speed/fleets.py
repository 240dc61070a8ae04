"""The benchmarks of many long conversations at once. Each fleet has a new process, with default settings."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Iterable

from bench.corpus import Figure, at_least, at_most
from bench.speed.fleet_traffic import IMAGE_LIMIT, RULE_FILES, WRONG_SLICES, Fleet, Request
from bench.speed.servers import Server
from bench.speed.stage import Testbed, percentile

_BATCH = 50
"""Requests between two waits for the analysis, which must not shed any."""
_OPENING = 2
"""Rounds before the measured ones. In the first, every message is new."""
_TURNS_A_SECOND = 10


async def fleet(testbed: Testbed) -> AsyncIterator[Figure]:
    size, texts = testbed.count(1000), testbed.traffic.texts
    async with testbed.fresh() as server:
        few = await _cpu_a_turn(server, Fleet(texts, 10), rounds=20)
    async with testbed.fresh() as server:
        agents = Fleet(texts, size)
        many = await _cpu_a_turn(server, agents, rounds=IMAGE_LIMIT)
        peak, total = server.megabytes("VmHWM"), await server.metrics()
    tokens = total('context_tokens_sum{agent="coder"') / total('context_tokens_count{agent="coder"')
    yield Figure(f"CPU ms a turn, 10 and {size:,} conversations of {tokens:,.0f} tokens", f"{few:.1f}, {many:.1f}")
    yield at_most(f"CPU a turn: {size:,} conversations over 10", many / few, 1.5)
    yield at_most("peak memory in MB", peak, 500, ".0f")
    # One image is lost on each turn past the limit.
    lost = agents.wrong_slices * _OPENING
    yield at_least(f"lost images counted, of {lost}", int(total(WRONG_SLICES)), lost, "d")
    if "litellm" in testbed.programs:
        # It keeps nothing between turns, so a part of the fleet costs it as much a turn as the whole.
        async with testbed.fresh("litellm") as server:
            theirs = await _cpu_a_turn(server, Fleet(texts, min(size, 100)), rounds=IMAGE_LIMIT)
        yield at_most(f"CPU a turn: rotgauge over litellm's {theirs:.1f} ms", many / theirs, 1 / 5, ".3f")


async def overflow(testbed: Testbed) -> AsyncIterator[Figure]:
    """A small cache stands in for the default one, which it would take several thousand conversations to fill twice."""
    size, texts = testbed.count(100), testbed.traffic.texts
    async with testbed.fresh() as server:
        fitting = await _cpu_a_turn(server, Fleet(texts, size), rounds=IMAGE_LIMIT)
        held = int((await server.metrics())("cache_bytes ?"))
    async with testbed.fresh(ROTGAUGE_CACHE_BYTES=str(held // 2)) as server:
        agents = Fleet(texts, size)
        cold = await _cpu_a_turn(server, agents, opening=0, rounds=1)
        await _send(server, agents.round())
        earlier = await server.metrics()
        halved = await _cpu_a_turn(server, agents, opening=0, rounds=IMAGE_LIMIT)
        later = await server.metrics()
    hits, lookups = (later(name) - earlier(name) for name in ('cache_lookups_total{.*"hit"', "cache_lookups_total"))
    yield Figure("CPU ms a turn: all cached, half, and none", f"{fitting:.0f}, {halved:.0f}, {cold:.0f}")
    yield at_least(f"share of hits, with {held >> 20} MB for a cache of half that", hits / lookups, 0.4)


async def remedies(testbed: Testbed) -> AsyncIterator[Figure]:
    size, texts = testbed.count(100), testbed.traffic.texts
    direct = percentile(await _paced(testbed.direct, Fleet(texts, size)), 0.99)
    async with testbed.fresh(ROTGAUGE_REMEDY="trim,remind") as server:
        ours = percentile(await _paced(server, Fleet(texts, size)), 0.99) - direct
        await server.verify()
        total = await server.metrics()
    applied, skipped = (int(total(f'remedies_total{{.*outcome="{outcome}"')) for outcome in ("applied", "skipped"))
    yield Figure(f"added p99 in ms, {size} conversations with trim and remind", f"{ours * 1e3:.1f}")
    yield at_least("remedies applied", applied, 1, "d")
    yield at_most("remedies skipped", skipped, 0, "d")
    if "litellm" in testbed.programs:
        async with testbed.fresh("litellm") as server:
            theirs = percentile(await _paced(server, Fleet(texts, size)), 0.99) - direct
        yield at_most(f"added p99: rotgauge over litellm's {theirs * 1e3:.1f} ms", ours / theirs, 1)


async def growth(testbed: Testbed) -> AsyncIterator[Figure]:
    """Whole conversations from their first turn. Ten times the turns send nearly a hundred times the bytes."""
    texts, seeds = testbed.traffic.texts, itertools.count(1)
    for name in filter(testbed.programs.__contains__, ("rotgauge", "bare")):
        async with testbed.fresh(name) as server:
            await _send(server, Fleet(texts, RULE_FILES, tokens=0, seed=next(seeds)).one_by_one(20))
            for turns, runs in ((testbed.count(20), RULE_FILES), (testbed.count(100), 1)):
                seconds = []
                for length, count in ((turns, 10 * runs), (10 * turns, runs)):
                    before = await server.settle()
                    await _send(server, Fleet(texts, count, tokens=0, seed=next(seeds)).one_by_one(length))
                    seconds.append((await server.settle() - before) / count)
                short, long = seconds
                what = f"{name}, {turns:,} to {10 * turns:,} turns: {short:.2f} to {long:.1f} s"
                yield at_most(what, long / short, 12) if name == "rotgauge" else Figure(what, f"{long / short:.2f}")


async def _send(server: Server, requests: Iterable[Request]) -> int:
    waiting, sent = iter(requests), 0
    while batch := list(itertools.islice(waiting, _BATCH)):
        for agent, body in batch:
            await server.ask(body, agent)
        await server.verify()
        sent += len(batch)
    return sent


async def _cpu_a_turn(server: Server, agents: Fleet, *, rounds: int, opening: int = _OPENING) -> float:
    """In ms, over all requests of the measured rounds."""
    await _send(server, agents.rounds(opening))
    before = await server.settle()
    sent = await _send(server, agents.rounds(rounds))
    return (await server.settle() - before) / sent * 1e3


async def _paced(server: Server, agents: Fleet) -> list[float]:
    """The latencies at a fixed rate, once every conversation is under way."""
    await _send(server, agents.rounds(_OPENING))
    await server.settle()
    began, asked = time.monotonic(), []
    for number, (agent, body) in enumerate(agents.rounds(IMAGE_LIMIT)):
        await asyncio.sleep(began + number / _TURNS_A_SECOND - time.monotonic())
        asked.append(asyncio.create_task(server.ask(body, agent)))
    return await asyncio.gather(*asked)
