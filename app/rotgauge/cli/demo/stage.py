"""Sets up the real proxy in front of the scripted model, and runs the agents through it."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from rotgauge import server
from rotgauge.cli.demo import coding, orders, slides, support
from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.scene import Scene
from rotgauge.diagnosis import diagnose
from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.findings import Severity
from rotgauge.model.record import FindingRecord, TurnRecord
from rotgauge.scripted import Received, Say, ScriptedUpstream
from rotgauge.settings import Settings

SCENES = (slides.SCENE, orders.DROWNING, support.SCENE, coding.SCENE, orders.HEALTHY)

# The proxy serves on after the agents, for as long as the user likes.
_RECORDS_KEPT = 1000


@dataclass(frozen=True)
class SceneResult:
    """The turn records and the transcript of one demo agent's run."""

    scene: Scene
    records: list[TurnRecord]
    transcript: dict[str, str]
    """The lines that the agent yielded, by the id of their turn."""

    @property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.records)

    @property
    def alerts(self) -> list[tuple[TurnRecord, FindingRecord]]:
        """Each new warning and error that the proxy raised."""
        return [
            (record, finding)
            for record in self.records
            for finding in sorted(record.findings, key=lambda finding: finding.code)
            if finding.new and finding.severity is not Severity.INFO
        ]

    @property
    def excerpt(self) -> list[tuple[int, str]]:
        """The transcript's line at the first alert and the line before it, or its last line if there was no alert."""
        lines: list[tuple[int, str]] = []
        first = self.alerts[0][0] if self.alerts else None
        reached = False
        for record in self.records:
            reached = reached or record is first
            if record.id in self.transcript:
                lines.append((record.turn, self.transcript[record.id]))
                if reached:
                    return lines[-2:]
        return lines[-1:]


@dataclass(frozen=True)
class Stage:
    """A running proxy through which the demo's agents are played."""

    url: str
    drain: Callable[[], None]
    finished: deque[TurnRecord]

    def play(self, scene: Scene) -> SceneResult:
        client = Client(self.url, scene.agent)
        transcript = {}
        for line in scene.run(client):
            transcript[client.last_turn] = line
        self.drain()
        records = [record for record in self.finished.copy() if record.agent == scene.agent]
        return SceneResult(scene, sorted(records, key=lambda record: record.time), transcript)


@contextmanager
def staged(settings: Settings, data_dir: Path | None = None) -> Iterator[Stage]:
    """Starts the scripted model and the proxy. The upstream and the store in `settings` are ignored."""
    finished: deque[TurnRecord] = deque(maxlen=_RECORDS_KEPT)
    with ExitStack() as stack:
        folder = data_dir or Path(stack.enter_context(TemporaryDirectory(prefix="rotgauge-demo-")))
        upstream = stack.enter_context(ScriptedUpstream(_answer, remember=False))
        places: dict[str, object] = {"upstream": upstream.url, "store": None, "agents": {}, "data_dir": folder}
        # The folder may hold a real store, whose owner keeps more than the default retention would.
        own = settings.model_copy(update=places | {"retention_age": None, "retention_size": None})
        # An office's HTTP_PROXY cannot reach this machine's loopback.
        stack.enter_context(patch.dict(os.environ, no_proxy="*"))
        proxy = stack.enter_context(server.running(own, lambda report: finished.append(report.record), log=False))
        yield Stage(proxy.url, proxy.drain, finished)


def _answer(received: Received) -> Say:
    answers = (scene.model(received) for scene in SCENES)
    return next(filter(None, answers), Say("This is the scripted model of the rotgauge demo."))
