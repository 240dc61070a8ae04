"""Three times the requests that the analysis can take.

What it can take is one over its CPU time for a request, measured first on the same traffic. There are two fleets, since
a conversation's first turn costs far more than its next. In one, conversations keep arriving with 100,000 tokens. In
the other they are all under way. The upstream answers at once, so that the latencies are the relay's own.
"""

import itertools
import math
from collections.abc import AsyncIterator, Callable, Iterator

from bench.corpus import Figure, at_least, at_most
from bench.pressure.sending import WRONG_SLICES, drained, send
from bench.speed.fleet_traffic import IMAGE_LIMIT, Fleet
from bench.speed.stage import Testbed, percentile

TIMES = 3
_SIZE = 20
_TURNS = 8
"""Of each conversation that arrives."""


async def overload(testbed: Testbed) -> AsyncIterator[Figure]:
    texts = testbed.traffic.texts

    def arriving() -> Iterator[Fleet]:
        for seed in itertools.count(1):
            yield from [Fleet(texts, _SIZE, seed=seed)] * _TURNS

    def under_way() -> Iterator[Fleet]:
        return itertools.repeat(Fleet(texts, _SIZE))

    for name, rounds, seconds in (("arriving", arriving, 15), ("under way", under_way, 4)):
        async for figure in _overload(testbed, rounds, seconds * testbed.scale):
            yield Figure(f"{name}: {figure.name}", figure.value, figure.target, figure.met)


async def _overload(testbed: Testbed, rounds: Callable[[], Iterator[Fleet]], seconds: float) -> AsyncIterator[Figure]:
    async with testbed.fresh() as server:
        coming, used = rounds(), []
        for _ in range(2):  # the first pass loads what is loaded once
            sent = 0
            for fleet in itertools.islice(coming, _TURNS):
                sent += len(await send([server], [fleet]))
                await server.verify()
            used.append(await server.settle())
        rate = TIMES * sent / (used[1] - used[0])
        count = math.ceil(rate * seconds / sent) * _TURNS
        earlier = await server.metrics()
        fleets = list(itertools.islice(coming, count))
        answers = await send([server], fleets, rate)
        await drained(server)
        later = await server.metrics()

    def rise(pattern: str) -> int:
        return int(later(pattern) - earlier(pattern))

    skimmed, shed = (rise(f'incomplete_turns_total{{reason="{reason}"') for reason in ("skimmed", "shed"))
    yield Figure(f"of {len(answers):,} at {rate:.0f} a second, skimmed and shed", f"{skimmed}, {shed}")
    yield at_least("turns skimmed or shed, which shows an overload", skimmed + shed, 1, "d")
    # One image is lost on each turn past the limit.
    begun = len(set(fleets)) if fleets[0] is not fleet else 0
    lost = fleet.wrong_slices * (count - IMAGE_LIMIT * begun)
    yield at_most(f"wrong slices miscounted, of {lost}", abs(lost - rise(WRONG_SLICES)), 0, "d")
    small = sum(agent == "one-shot" for agent, _ in answers)
    yield at_most(f"small requests shed, of {small}", small - rise('context_tokens_count{agent="one-shot"'), 0, "d")
    if "bare" in testbed.programs:
        async with testbed.fresh("bare") as bare:
            coming = rounds()
            await send([bare], itertools.islice(coming, 2 * _TURNS), rate)
            theirs = await send([bare], itertools.islice(coming, count), rate)
        ours, least = (percentile([took for _, took in times], 0.5) * 1e3 for times in (answers, theirs))
        yield at_most(f"p50 of {ours:.1f} ms over the bare relay's {least:.1f}", ours / least, 2)
