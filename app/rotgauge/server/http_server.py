"""Configures uvicorn around the app and runs it, for a single process and for each worker."""

import asyncio
import logging
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from rotgauge.server.app import App, OnReport, ServeError
from rotgauge.server.tuning import tune_process
from rotgauge.settings import Settings
from rotgauge.telemetry import Log, WorkerSlot
from rotgauge.upstream import Targets

UNATTENDED_STOP_SECONDS = 30
# What uvicorn says when the relay breaks a stream or declines an upgrade, both on purpose.
_EXPECTED = ("ASGI callable returned without completing", "Unsupported upgrade", "No supported WebSocket")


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
            http="h11",  # httptools hangs on a POST with `Upgrade: h2c`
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
        yield uvicorn.Server(config), app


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
