"""Configures uvicorn around the app and runs it, for a single process and for each worker."""

import asyncio
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from rotgauge.proxy.priority import relay_priority
from rotgauge.server.app import App, OnReport, ServeError
from rotgauge.server.tuning import tune_process
from rotgauge.settings import Settings
from rotgauge.telemetry import Log, WorkerSlot
from rotgauge.upstream import Targets

UNATTENDED_STOP_SECONDS = 30
LAST_SCRAPE_SECONDS = 35
"""How long a stop waits for Prometheus, which by our own settings comes every 15 or 30 seconds."""
LAST_REQUEST_SECONDS = 3
"""How long a stop then waits for a page that is being drawn, or an upload that is half sent."""
# What uvicorn says when the relay breaks a stream, declines an upgrade or drops a stalled upload, all on purpose.
_EXPECTED = (
    "Cancel %s running task",
    "ASGI callable returned without completing",
    "Unsupported upgrade",
    "No supported WebSocket",
)


class _Protocol(H11Protocol):
    """Pauses a busy analysis before a request is parsed, which is several steps before the app sees it."""

    def data_received(self, data: bytes) -> None:
        relay_priority.claim()
        super().data_received(data)


class _Server(uvicorn.Server):
    """Keeps its port open while it stops, so that the last turns still reach Prometheus. uvicorn closes it first."""

    def __init__(self, config: uvicorn.Config, app: App) -> None:
        super().__init__(config)
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        app = self._app
        app.refuse_new_requests()
        await self._wait_while(lambda: app.has_open_requests, self.config.timeout_graceful_shutdown)
        counting = threading.Thread(target=app.count_last_turns, name="rotgauge-stop", daemon=True)
        counting.start()
        await self._wait_while(counting.is_alive, None)
        await self._wait_while(lambda: app.awaits_scrape, LAST_SCRAPE_SECONDS)
        self.config.timeout_graceful_shutdown = LAST_REQUEST_SECONDS
        await super().shutdown(sockets)

    async def _wait_while(self, condition: Callable[[], bool], seconds: float | None) -> None:
        """A second Ctrl-C ends the wait."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while condition() and not self.force_exit and time.monotonic() < deadline:
            await asyncio.sleep(0.01)


@contextmanager
def prepared(
    settings: Settings, on_report: OnReport | None, log: Log | None, slot: WorkerSlot | None = None
) -> Iterator[tuple[uvicorn.Server, App]]:
    """Yields the app and a server for it that has not started yet, and closes the app afterwards."""
    logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)
    with closing(App(settings, on_report, log, slot)) as app:
        _refuse_loop(settings)
        config = uvicorn.Config(
            app,
            http=_Protocol,  # httptools hangs on a POST with `Upgrade: h2c`
            h11_max_incomplete_event_size=256 * 1024,
            ws="none",
            lifespan="on",
            timeout_keep_alive=650,  # longer than any client keeps a connection, so that the client closes first
            proxy_headers=False,
            date_header=False,  # the upstream's own pass through
            server_header=False,
            access_log=False,  # a query string can hold a key
            log_config=None,
            log_level="error",
        )
        yield _Server(config, app), app


def run_until_signal(server: uvicorn.Server, listener: socket.socket) -> None:
    """Serves until SIGINT or SIGTERM."""
    tune_process()
    if threading.current_thread() is threading.main_thread():
        # uvicorn raises the signal again once it has shut down, and an orderly stop is no failure.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run([listener])


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A second Ctrl-C cancels the open requests and the lifespan, which uvicorn reports with their tracebacks."""
    text, error = str(record.msg), record.exc_info[1] if record.exc_info else None
    cancelled = isinstance(error, asyncio.CancelledError) or text.rstrip().endswith("CancelledError")
    return not cancelled and not text.startswith(_EXPECTED)


def _refuse_loop(settings: Settings) -> None:
    """A base URL that already points at the proxy is easily pasted into --upstream."""
    local = {"localhost", "127.0.0.1", "::1", "0.0.0.0", "::"}
    for target in Targets(settings).all():
        if target.port == settings.port and (target.host == settings.host or {target.host, settings.host} <= local):
            raise ServeError(
                f"The upstream {target.origin} is rotgauge itself. Give the URL that the agent used before."
            )
