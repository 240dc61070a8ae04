"""One of several processes that serve on a port. It takes its orders from the supervisor, over a socket."""

import socket
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection

import uvicorn

from rotgauge.server import scratch
from rotgauge.server.app import ServeError
from rotgauge.server.http_server import UNATTENDED_STOP_SECONDS, prepared, run_until_signal
from rotgauge.server.tuning import share_heap
from rotgauge.settings import Settings
from rotgauge.store import StoreError
from rotgauge.telemetry import Log, WorkerSlot


@dataclass(frozen=True)
class Plan:
    """What the supervisor first sends to a worker. The settings hold secrets, so they are in no argument or file."""

    settings: Settings
    slot: WorkerSlot
    listener: int


class StopRequest(Enum):
    """The supervisor's request to stop: after the open streams end, or at once."""

    STOP = auto()
    STOP_NOW = auto()


def main() -> None:
    """Answers the plan with None once it is ready, or with the reason why it cannot start."""
    share_heap()
    line = Connection(int(sys.argv[1]))
    # Either end of the line may close at any moment, and the folder goes with the last process.
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        plan: Plan = line.recv()
        with scratch.held(plan.slot.folder), socket.socket(fileno=plan.listener) as listener:
            try:
                _serve(plan, listener, line)
            except (ServeError, StoreError) as error:
                line.send(str(error))


def _serve(plan: Plan, listener: socket.socket, line: Connection) -> None:
    with prepared(plan.settings, None, Log(plan.settings), plan.slot) as (server, app):
        # Until then the other workers take the traffic, and /readyz does not waver.
        app.warm.wait()
        line.send(None)
        app.warm_pages_later()
        threading.Thread(target=_follow_orders, args=(line, server), name="rotgauge-orders", daemon=True).start()
        run_until_signal(server, listener)


def _follow_orders(line: Connection, server: uvicorn.Server) -> None:
    with suppress(EOFError, OSError):
        while True:
            server.force_exit |= line.recv() is StopRequest.STOP_NOW
            server.should_exit = True
    # The supervisor was killed. No second Ctrl-C can come, so a stream that never ends must not keep an orphan.
    server.should_exit = True
    threading.Event().wait(UNATTENDED_STOP_SECONDS)
    server.force_exit = True
