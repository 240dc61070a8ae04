"""A server in its own process: requests to it, and its CPU and memory as Linux counts them."""

import asyncio
import io
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from bench.speed.launches import KEY, OURS, Launch
from rotgauge.server.app import PAGES_AFTER_SECONDS

PATIENCE_SECONDS = 120
START_SECONDS = 300
QUIET_SECONDS = 0.3
"""Longer than the store's writer waits for a batch."""
_ROOT = Path(__file__).resolve().parents[2]
_HEADERS = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}


class MeasurementError(Exception):
    """A figure would not be honest: a server failed, or skipped work."""


class Server:
    """A running relay or upstream, which can be sent requests and measured."""

    def __init__(self, name: str, port: int, process: subprocess.Popen, session: aiohttp.ClientSession) -> None:
        self.name = name
        self.url = f"http://127.0.0.1:{port}"
        self.process = process
        self.start_seconds = 0.0
        self._session = session
        self._answered = 0

    async def ask(self, body: bytes, agent: str = "") -> float:
        """Sends a request, and returns the seconds until the whole answer was in."""
        headers = _HEADERS | ({"x-rotgauge-agent": agent} if agent else {})
        data = io.BytesIO(body) if len(body) > 1 << 20 else body
        began = time.perf_counter()
        async with self._session.post(f"{self.url}/v1/chat/completions", data=data, headers=headers) as response:
            answer = await response.read()
        seconds = time.perf_counter() - began
        unfinished = body.endswith(b'"stream":true}') and not answer.rstrip().endswith(b"[DONE]")
        if response.status != 200 or b'"choices"' not in answer or unfinished:
            raise MeasurementError(f"{self.name} answered {response.status}: {answer[-300:]!r}")
        self._answered += 1
        return seconds

    async def ask_all(self, bodies: Iterable[bytes], clients: int = 1) -> list[float]:
        waiting = iter(bodies)

        async def client() -> list[float]:
            return [await self.ask(body) for body in waiting]

        return [seconds for times in await asyncio.gather(*(client() for _ in range(clients))) for seconds in times]

    async def pace(self, delay: float, gap: float) -> None:
        async with self._session.post(f"{self.url}/pace", json=[delay, gap]) as response:
            await response.read()

    def cpu(self) -> float:
        """The seconds of every thread, ended ones too. The number is what clock_getcpuclockid(3) gives."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in _family(self.process.pid))

    def megabytes(self, field: str = "VmRSS") -> float:
        states = (Path(f"/proc/{pid}/status").read_text() for pid in _family(self.process.pid))
        return sum(int(size) for state in states for size in re.findall(rf"{field}:\s+(\d+)", state)) / 1024

    async def settle(self) -> float:
        """Waits until the server is idle, and returns its CPU seconds."""
        used = self.cpu()
        for _ in range(int(PATIENCE_SECONDS / QUIET_SECONDS)):
            await asyncio.sleep(QUIET_SECONDS)
            before, used = used, self.cpu()
            if used - before < QUIET_SECONDS * 0.02:
                return used
        raise MeasurementError(f"{self.name} never became idle")

    async def metrics(self) -> Callable[[str], float]:
        """Sums the series whose names and labels begin with a pattern."""
        async with self._session.get(f"{self.url}/metrics") as response:
            text = await response.text()
        return lambda pattern: sum(map(float, re.findall(rf"^rotgauge_{pattern}.* (\S+)$", text, re.MULTILINE)))

    async def verify(self) -> None:
        """Fails unless rotgauge inspected every turn that it answered, and shed nothing."""
        if self.name not in OURS:
            return
        for _ in range(PATIENCE_SECONDS * 10):
            total = await self.metrics()
            if errors := total("internal_errors_total"):
                shed = total('internal_errors_total{stage="shed"')
                raise MeasurementError(f"{self.name} had {errors:.0f} internal errors, {shed:.0f} of them shed turns")
            if total("requests_total") >= self._answered:
                break
            await asyncio.sleep(0.1)
        if (inspected := total("context_tokens_count")) < self._answered:
            raise MeasurementError(f"{self.name} inspected {inspected:.0f} of {self._answered} turns")


def _family(pid: int) -> list[int]:
    children = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # the thread has ended
            children += path.read_text().split()
    return [pid, *(member for child in children for member in _family(int(child)))]


@asynccontextmanager
async def started(name: str, launch: Callable[[int, Path], Launch], first: bytes) -> AsyncIterator[Server]:
    """Runs a server with an empty home and none of our variables, from its answer to `first` on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="overhead-") as folder, Path(folder, "log").open("wb") as log:
        how = launch(port, Path(folder))
        variables = {"PATH": os.defpath, "HOME": folder, "PYTHONPATH": str(_ROOT)} | how.variables
        began = time.perf_counter()
        process = subprocess.Popen(how.command, cwd=folder, env=variables, stdout=log, stderr=log, process_group=0)
        try:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
            async with aiohttp.ClientSession(
                connector=connector, timeout=aiohttp.ClientTimeout(PATIENCE_SECONDS)
            ) as session:
                server = Server(name, port, process, session)
                while not server.start_seconds:
                    if process.poll() is not None or time.perf_counter() - began > START_SECONDS:
                        raise MeasurementError(f"{name} did not start: {Path(log.name).read_text()[-1500:]}")
                    await asyncio.sleep(max(0.01, (time.perf_counter() - began) / 100))
                    with suppress(aiohttp.ClientConnectorError):
                        await server.ask(first)
                        server.start_seconds = time.perf_counter() - began
                if name in OURS:
                    # The pages load a moment after the start, and would count as the cost of some request.
                    await server.settle()
                    await asyncio.sleep(PAGES_AFTER_SECONDS)
                    await server.settle()
                yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
