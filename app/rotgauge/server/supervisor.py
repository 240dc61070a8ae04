"""Keeps several workers on one listening socket: starts them, replaces those that die, and stops them together.

A replacement that cannot start is tried every 5 seconds. If the supervisor is killed, the workers give open streams 30
seconds and exit.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Pipe, wait
from types import FrameType

from rotgauge.server import scratch
from rotgauge.server.app import ServeError
from rotgauge.server.worker import Plan, StopRequest
from rotgauge.settings import Settings
from rotgauge.telemetry import Log, Metrics, WorkerSlot

RETRY_SECONDS = 5.0
"""Between attempts to start a worker that cannot."""
_TICK_SECONDS = 0.1
_ENTRY = "from rotgauge.server.worker import main; main()"


class _Worker:
    def __init__(self, plan: Plan) -> None:
        self.ready = False
        self.reason: str | None = None
        self.line, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _ENTRY, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=(theirs.fileno(), plan.listener),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Or a terminal's Ctrl-C would arrive twice, once directly and once as an order.
                start_new_session=True,
            )
        self.send(plan)

    def send(self, message: Plan | StopRequest) -> None:
        with suppress(OSError):  # it has died, which `receive` will find
            self.line.send(message)

    def receive(self) -> bool:
        """Takes its next message. False if it has ended."""
        try:
            self.reason = self.line.recv()
        except (EOFError, OSError):
            self.line.close()
            self.process.wait()
            return False
        self.ready = self.reason is None
        return True

    @property
    def exit_reason(self) -> str:
        code = self.process.returncode
        return f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"


class _Supervisor:
    def __init__(self, settings: Settings, listener: socket.socket, slot: WorkerSlot, log: Log) -> None:
        self._listener = listener
        self._log = log
        self._metrics = Metrics(settings, slot)
        self._plans = [
            Plan(_share_of(settings, number), WorkerSlot(slot.folder, number, slot.started), listener.fileno())
            for number in range(settings.workers)
        ]
        self._workers: dict[int, _Worker] = {}
        self._due: dict[int, float] = {}
        self._stops = 0

    def on_signal(self, number: int, _: FrameType | None) -> None:
        # As with one process, only Ctrl-C hurries a stop that has begun.
        if number == signal.SIGINT or not self._stops:
            self._stops += 1

    def start(self) -> bool:
        """False if it was told to stop meanwhile. The first starts alone, to create or migrate the store."""
        for numbers in (range(1), range(1, len(self._plans))):
            for number in numbers:
                self._workers[number] = _Worker(self._plans[number])
            while not all(worker.ready for worker in self._workers.values()):
                for _, worker in self._ended():
                    if not self._stops:
                        raise ServeError(worker.reason or f"A worker {worker.exit_reason} while it was starting.")
                if self._stops:
                    return False
        return True

    def watch(self) -> None:
        while not self._stops:
            for number in [number for number, due in self._due.items() if due <= time.monotonic()]:
                try:
                    self._workers[number] = _Worker(self._plans[number])
                    del self._due[number]
                except OSError as error:
                    self._retry(number, f"{error.strerror}.")
            for number, worker in self._ended():
                if self._stops:
                    return
                self._metrics.internal_error("worker")
                if worker.ready:
                    self._log.event("error", f"Worker {worker.process.pid} {worker.exit_reason}. Starting another.")
                    self._due[number] = 0
                else:
                    self._retry(number, worker.reason or f"It {worker.exit_reason}.")

    def stop(self) -> None:
        """The first Ctrl-C waits for streams, the second only for the store, and the third for nothing."""
        self._listener.close()
        obeyed = 0
        while self._workers:
            if (stops := max(self._stops, 1)) > obeyed:
                obeyed = stops
                for worker in self._workers.values():
                    worker.send(StopRequest.STOP if stops == 1 else StopRequest.STOP_NOW)
                    if stops > 2:
                        worker.process.kill()
            self._ended()

    def _retry(self, number: int, reason: str) -> None:
        if not self._workers:
            # Holding the port would leave every client waiting.
            raise ServeError(f"No worker is left, and none can start. {reason}")
        self._log.event("error", f"A worker could not start, and will be tried again. {reason}")
        self._due[number] = time.monotonic() + RETRY_SECONDS

    def _ended(self) -> list[tuple[int, _Worker]]:
        """Waits a moment for news."""
        speaking = wait([worker.line for worker in self._workers.values()], _TICK_SECONDS)
        ended = [number for number, worker in self._workers.items() if worker.line in speaking and not worker.receive()]
        return [(number, self._workers.pop(number)) for number in ended]


def supervise(settings: Settings, listener: socket.socket, log: Log, on_ready: Callable[[], None]) -> None:
    """Returns when every worker has ended."""
    try:
        folder = scratch.create()
    except OSError as error:
        raise ServeError(f"The workers need a temporary folder: {error.strerror}. Name one in TMPDIR.") from None
    with scratch.held(folder):
        # The slot after the last worker's is the supervisor's own, for counting their deaths.
        supervisor = _Supervisor(settings, listener, WorkerSlot(folder, settings.workers, time.time()), log)
        with _handling(supervisor.on_signal):
            try:
                if supervisor.start():
                    on_ready()
                    supervisor.watch()
            finally:
                supervisor.stop()


@contextmanager
def _handling(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


def _share_of(settings: Settings, number: int) -> Settings:
    """The judge's calls cost money, so their limit holds for all workers together."""
    calls = len(range(number, settings.judge_calls, settings.workers))
    return settings.model_copy(update={"judge_calls": calls} if calls else {"judge_url": None, "judge_command": None})
