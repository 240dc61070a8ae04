"""Listens on a port and runs the app, in the foreground or on a thread."""

import errno
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from rotgauge.proxy.outputs import Tally
from rotgauge.server.app import OnReport, ServeError
from rotgauge.server.http_server import UNATTENDED_STOP_SECONDS, prepared, run_until_signal
from rotgauge.server.tuning import share_heap
from rotgauge.settings import Settings
from rotgauge.telemetry import Log


def serve(settings: Settings, on_ready: Callable[[str], None] | None = None) -> None:
    """Serves until SIGINT or SIGTERM, then lets open streams finish and flushes the store."""
    share_heap()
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


@dataclass(frozen=True)
class Running:
    """A proxy that `running` has started on a thread."""

    url: str
    drain: Callable[[], None]
    """Waits until every finished turn is analysed and stored."""
    tally: Tally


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
            yield Running(url, app.drain, app.tally)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _listening(settings: Settings) -> Iterator[tuple[socket.socket, Settings]]:
    """The socket, and the settings with the port that it got."""
    _allow_many_connections()
    with _listen(settings.host, settings.port) as listener:
        yield listener, settings.model_copy(update={"port": listener.getsockname()[1]})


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


def _allow_many_connections() -> None:
    """Each stream takes two descriptors, and the usual soft limit is 1,024 or less."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65536 if hard == resource.RLIM_INFINITY else hard
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
