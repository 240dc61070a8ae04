"""Shares metrics between a proxy's workers through files, so that each can answer `/metrics` for all."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import Metric, values
from prometheus_client.multiprocess import MultiProcessCollector

from rotgauge.telemetry.labels import LabelLimiter


@dataclass(frozen=True)
class WorkerSlot:
    """A worker's number and its metrics folder. A replacement worker takes the same slot, so counters go on."""

    folder: Path
    number: int
    started: float
    """When the proxy as a whole started."""

    def take(self) -> None:
        """From here on, every metric that this process makes keeps its values in the folder."""
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(self.folder)
        values.ValueClass = values.MultiProcessValue(lambda: self.number)  # type: ignore[no-untyped-call]

    def summed(self, families: Iterable[Metric]) -> Iterator[Metric]:
        """Those families, with the samples of all workers."""
        collector = MultiProcessCollector(None, str(self.folder))  # type: ignore[no-untyped-call]
        totals = {family.name: family for family in collector.collect()}  # type: ignore[no-untyped-call]
        for family in families:
            yield totals.get(family.name, family)


class SharedLabelLimiter(LabelLimiter):
    """Makes all workers choose the same label values, through a file to which each new pair is appended."""

    def __init__(self, limit: int, configured_agents: Iterable[str], folder: Path) -> None:
        super().__init__(limit, configured_agents)
        self._path = folder / "labels.jsonl"
        self._read_to = 0

    def labels(self, agent: str, model: str) -> tuple[str, str]:
        import fcntl

        with self._path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(self._read_to)
            for line in file.read().splitlines():
                with suppress(ValueError):  # an empty line, or one that a full disk cut short
                    self._adopt(*json.loads(line))
            self._read_to = file.tell()
            known = len(self._pairs)
            pair = super().labels(agent, model)
            if len(self._pairs) > known:
                file.write(b"\n" + json.dumps(pair).encode())
        return pair
