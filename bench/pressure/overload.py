"""Three times the requests that the analysis can take.

What it can take is one over its CPU time for a request, measured first on the same traffic. There are two fleets, since
a conversation's first turn costs far more than its next. In one, conversations keep arriving with 100,000 tokens. In
the other they are all under way. The upstream answers at once, so that the latencies are the relay's own.
"""

import itertools
import math
from collections.abc import AsyncIterator, Iterator

from bench.corpus import Figure, at_least, at_most
from bench.pressure.sending import drained, rounds_of, send
from bench.speed.fleet_traffic import IMAGE_LIMIT, WRONG_SLICES, Fleet
from bench.speed.stage import Testbed, percentile

TIMES = 3
_SIZE = 20
_TURNS = 8
"""Of each conversation that arrives."""


async def overload(testbed: Testbed) -> AsyncIterator[Figure]:
    texts = testbed.traffic.texts
    arriving = (fleet for seed in itertools.count(1) for fleet in [Fleet(texts, _SIZE, seed=seed)] * _TURNS)
    under_way = itertools.repeat(Fleet(texts, _SIZE))
    for name, coming, seconds in (("arriving", arriving, 12), ("under way", under_way, 4)):
        async for figure in _overload(testbed, coming, seconds * testbed.scale):
            yield Figure(f"{name}: {figure.name}", figure.value, figure.target, figure.met)


async def _overload(testbed: Testbed, coming: Iterator[Fleet], seconds: float) -> AsyncIterator[Figure]:
    first = list(itertools.islice(coming, 2 * _TURNS))
    async with testbed.fresh() as server:
        used = []
        for requests in rounds_of(first):
            await send([server], [requests])
            used.append(await server.settle())
        await server.verify()
        # The first half loads what is loaded once.
        rate = TIMES * _TURNS * len(requests) / (used[-1] - used[_TURNS - 1])
        fleets = list(itertools.islice(coming, math.ceil(rate * seconds / len(requests) / _TURNS) * _TURNS))
        rounds, earlier = rounds_of(fleets), await server.metrics()
        answers = await send([server], rounds, rate)
        await drained(server)
        later = await server.metrics()

    def rise(pattern: str) -> int:
        return int(later(pattern) - earlier(pattern))

    skimmed, shed = (rise(f'incomplete_turns_total{{reason="{reason}"') for reason in ("skimmed", "shed"))
    yield Figure(f"of {len(answers):,} at {rate:.0f} a second, skimmed and shed", f"{skimmed}, {shed}")
    yield at_least("turns skimmed or shed, which shows an overload", skimmed + shed, 1, "d")
    # One image is lost on each turn past the limit.
    lost = fleets[0].wrong_slices * (len(fleets) - IMAGE_LIMIT * len(set(fleets) - set(first)))
    yield at_most(f"wrong slices miscounted, of {lost}", abs(lost - rise(WRONG_SLICES)), 0, "d")
    small = sum(agent == "one-shot" for agent, _ in answers)
    yield at_most(f"small requests shed, of {small}", small - rise('context_tokens_count{agent="one-shot"'), 0, "d")
    if "bare" in testbed.programs:
        async with testbed.fresh("bare") as bare:
            await send([bare], rounds[:1])
            theirs = await send([bare], rounds, rate)
        ours, least = (percentile([took for _, took in times], 0.5) * 1e3 for times in (answers, theirs))
        yield at_most(f"p50 of {ours:.1f} ms over the bare relay's {least:.1f}", ours / least, 2)
