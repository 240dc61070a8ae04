"""Listens on a port and runs the app, in the foreground or on a thread."""

import asyncio
import errno
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import uvicorn

from rotgauge.server.app import App, OnReport, ServeError
from rotgauge.server.tuning import own_the_process
from rotgauge.settings import Settings
from rotgauge.telemetry import Log, Seat
from rotgauge.upstream import Targets

UNATTENDED_STOP_SECONDS = 30
# What uvicorn says when the relay breaks a stream or declines an upgrade, both on purpose.
_EXPECTED = ("ASGI callable returned without completing", "Unsupported upgrade", "No supported WebSocket")


def serve(settings: Settings, on_ready: Callable[[str], None] | None = None) -> None:
    """Serves until SIGINT or SIGTERM, then lets open streams finish and flushes the store."""
    log = Log(settings)
    with _listening(settings) as (listener, settings):

        def announce() -> None:
            crew = f" with {settings.workers} workers" if settings.workers > 1 else ""
            log.event("info", f"Listening on {url_of(listener)}{crew}")
            if on_ready:
                on_ready(url_of(listener))

        if settings.workers == 1:
            with prepared(settings, None, log) as (server, app):
                announce()
                app.warm_pages_later()
                run_until_signal(server, listener)
        elif sys.platform == "win32":
            raise ServeError("Several workers need Linux or macOS. Leave out --workers.")
        else:
            from rotgauge.server.supervisor import supervise

            supervise(settings, listener, log, announce)


def run_until_signal(server: uvicorn.Server, listener: socket.socket) -> None:
    own_the_process()
    if threading.current_thread() is threading.main_thread():
        # uvicorn raises the signal again once it has shut down, and an orderly stop is no failure.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run([listener])


@dataclass(frozen=True)
class Running:
    url: str
    drain: Callable[[], None]
    """Waits until every finished turn is analysed and stored."""


@contextmanager
def running(settings: Settings, on_report: OnReport | None = None, log: bool = True) -> Iterator[Running]:
    """Serves on a thread. Port 0 is a free port."""
    with (
        _listening(settings) as (listener, settings),
        prepared(settings, on_report, Log(settings) if log else None) as (server, app),
    ):
        # No second Ctrl-C can reach a thread, so a stream that never ends must not hold it for ever.
        server.config.timeout_graceful_shutdown = UNATTENDED_STOP_SECONDS
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), name="rotgauge-server", daemon=True)
        thread.start()
        try:
            app.warm_pages()  # now, so that no thread of ours imports beside the caller's code
            app.warm.wait()
            while not server.started:
                thread.join(0.002)
                if not thread.is_alive():
                    raise ServeError("The server stopped while it was starting.")
            yield Running(url, app.drain)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _listening(settings: Settings) -> Iterator[tuple[socket.socket, Settings]]:
    """The socket, and the settings with the port that it got."""
    _allow_many_connections()
    with _listen(settings.host, settings.port) as listener:
        yield listener, settings.model_copy(update={"port": listener.getsockname()[1]})


@contextmanager
def prepared(
    settings: Settings, on_report: OnReport | None, log: Log | None, seat: Seat | None = None
) -> Iterator[tuple[uvicorn.Server, App]]:
    logging.getLogger("uvicorn.error").addFilter(_is_news)
    with closing(App(settings, on_report, log, seat)) as app:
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


def _is_news(record: logging.LogRecord) -> bool:
    """A second Ctrl-C cancels the open requests and the lifespan, which uvicorn reports with their tracebacks."""
    text, error = str(record.msg), record.exc_info[1] if record.exc_info else None
    cancelled = isinstance(error, asyncio.CancelledError) or text.rstrip().endswith("CancelledError")
    return not cancelled and not text.startswith(_EXPECTED)


def is_free(host: str, port: int) -> bool:
    try:
        _listen(host, port).close()
    except ServeError:
        return False
    return True


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (TypeError, UnicodeError):
        raise ServeError(f"Cannot listen on {host}: that is no host name. Choose another with --host.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} on {host} is already in use. Stop what is there, or choose another with --port."
        else:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
            message = f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        raise ServeError(message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _refuse_loop(settings: Settings) -> None:
    """A base URL that already points at the proxy is easily pasted into --upstream."""
    local = {"localhost", "127.0.0.1", "::1", "0.0.0.0", "::"}
    for target in Targets(settings).all():
        if target.port == settings.port and (target.host == settings.host or {target.host, settings.host} <= local):
            raise ServeError(
                f"The upstream {target.origin} is rotgauge itself. Give the URL that the agent used before."
            )


def _allow_many_connections() -> None:
    """Each stream takes two descriptors, and the usual soft limit is 1,024 or less."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65536 if hard == resource.RLIM_INFINITY else hard
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
