"""The setup that all speed benchmarks share: the upstream, the relays to compare, and the traffic."""

import math
import sys
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from bench.speed.launches import Launch, launch
from bench.speed.servers import Server, started
from bench.speed.traffic import Traffic


@dataclass
class Testbed:
    """Starts the servers that a benchmark run needs, and stops them at its end."""

    traffic: Traffic
    programs: dict[str, str]
    """The contenders that are chosen and installed."""
    scale: float
    turns: int
    stack: AsyncExitStack
    direct: Server = field(init=False)
    _running: dict[str, Server] = field(default_factory=dict)

    async def open(self, corpus: Path) -> None:
        command = [sys.executable, "-m", "bench.speed.upstream", str(corpus.resolve())]
        upstream = started("direct", lambda port, _: Launch([*command, str(port)]), next(self.traffic.chats(1)))
        self.direct = await self.stack.enter_async_context(upstream)

    def count(self, full: int) -> int:
        return math.ceil(full * self.scale)

    def fresh(self, name: str = "rotgauge", **variables: str) -> AbstractAsyncContextManager[Server]:
        def how(port: int, folder: Path) -> Launch:
            usual = launch(name, self.programs[name], self.direct.url, port, folder)
            return Launch(usual.command, usual.variables | variables)

        return started(name, how, next(self.traffic.chats(1)))

    async def contenders(self) -> list[Server]:
        """Starts and warms the relays one at a time, and reuses them for every comparison."""
        for name in self.programs:
            if name not in self._running:
                self._running[name] = server = await self.stack.enter_async_context(self.fresh(name))
                await server.ask_all(self.traffic.chats(self.count(40)))
                await server.settle()
        return list(self._running.values())


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(share * len(ordered)) - 1]
