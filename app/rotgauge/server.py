"""Builds the app from its parts, and serves it."""

import asyncio
import errno
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from rotgauge import tokens
from rotgauge.engine import Engine
from rotgauge.model.findings import TruncationKind
from rotgauge.model.record import Report
from rotgauge.proxy import Analysis, Outputs, Relay
from rotgauge.settings import Settings, faults_in_remedies
from rotgauge.store import Store
from rotgauge.telemetry import Log, Metrics
from rotgauge.upstream import Client, RemoteJudge, Targets
from rotgauge.web import api_router, handles_router, truncations_router

OnReport = Callable[[Report], None]

_OWN_PAGES = frozenset({"/", "/metrics", "/healthz", "/readyz", "/favicon.ico"})
_HOME = """rotgauge is running. Set your client's base URL:

  OpenAI      {url}/v1
  Anthropic   {url}

To label an agent, use {url}/agents/NAME in place of {url}.

  Conversations   {url}/rotgauge/api/conversations
  Metrics         {url}/metrics
"""
# What uvicorn says when the relay breaks a stream or declines an upgrade, both on purpose.
_EXPECTED = ("ASGI callable returned without completing", "Unsupported upgrade", "No supported WebSocket")


class ServeError(OSError):
    """The server cannot start. The message says why."""


class App:
    """Sends rotgauge's own routes to FastAPI, and all else straight to the relay."""

    def __init__(self, settings: Settings, on_report: OnReport | None, log: Log | None) -> None:
        if faults := [f"{'.'.join(key)}: {why}" for key, why in faults_in_remedies(settings)]:
            raise ServeError("\n".join(faults))
        try:
            targets = Targets(settings)
            client = Client(targets.all(), settings.connect_timeout, settings.read_timeout)
        except (ValueError, OSError) as error:
            raise ServeError(f"Cannot set up the upstream: {error}.") from None
        self.warm = threading.Event()
        self.loop: asyncio.AbstractEventLoop | None = None
        self._metrics = Metrics(settings)
        self._log = log
        self._outputs = outputs = Outputs(self._metrics, log)
        threading.Thread(target=self._warm_up, name="rotgauge-warm").start()
        with ExitStack() as parts:
            self._store = parts.enter_context(closing(Store(settings, on_error=outputs.fault)))
            outputs.listen("store", self._store.save)
            if on_report:
                outputs.listen("report", on_report)
            self._judge = RemoteJudge(settings, self._judge_failed) if settings.judge_url else None
            engine = Engine(settings, self._store, outputs.fault, self._judge, self._store.originals)
            self._analysis = parts.enter_context(closing(Analysis(engine, outputs)))
            self._relay = Relay(settings, targets, client, self._analysis, outputs)
            self._pages = self._build_pages(settings)
            self._parts = parts.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        relayed = scope["type"] == "http" and not _is_own(scope["method"], scope["path"])
        await (self._relay if relayed else self._pages)(scope, receive, send)

    def drain(self) -> None:
        """Blocks until every finished turn is analysed and stored. Call it from outside the event loop."""
        if self.loop is not None:
            # A client can have its last bytes a moment before the loop hands that turn over.
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self.loop).result()
        self._analysis.drain()
        if self._judge:
            self._judge.drain()
        self._store.flush()

    def close(self) -> None:
        """Finishes the analysis and closes the store."""
        self.loop = None
        self._parts.close()

    def _judge_failed(self, message: str, is_first: bool) -> None:
        self._metrics.internal_error("judge")
        if is_first:
            self._outputs.warn(message)

    def _agent_truncated(self, agent: str, model: str, kind: TruncationKind, count: int) -> None:
        self._metrics.agent_truncation(agent, model, kind, count)
        if self._log:
            self._log.agent_truncation(agent, model, kind, count)

    def _warm_up(self) -> None:
        try:
            tokens.warm()
        except Exception as error:
            self._outputs.fault("tokens", error)
        self.warm.set()

    @asynccontextmanager
    async def _lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        self.loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            await self._relay.close()
            await asyncio.to_thread(self.close)

    def _build_pages(self, settings: Settings) -> FastAPI:
        pages = FastAPI(
            openapi_url=None,
            lifespan=self._lifespan,
            # It can export query strings, and so keys.
            telemetry={
                "tracing": False,
                "metrics": False,
                "logs": False,
                "operation_spans": False,
                "auto_configure": False,
            },
        )
        # First, since the private API claims every other path under its prefix.
        pages.include_router(truncations_router(settings, self._agent_truncated))
        pages.include_router(handles_router(self._store))
        pages.include_router(api_router(self._store, settings))
        methods = ["GET", "HEAD"]
        pages.add_route("/", _home, methods)
        pages.add_route("/metrics", self._render_metrics, methods)
        pages.add_route("/healthz", _health, methods)
        pages.add_route("/readyz", self._readiness, methods)
        # Relayed, this would take a browser's cookies to the upstream.
        pages.add_route("/favicon.ico", lambda _: Response(status_code=204), methods)
        return pages

    def _render_metrics(self, _: Request) -> Response:
        body, content_type = self._metrics.render()
        return Response(body, headers={"content-type": content_type})

    async def _readiness(self, _: Request) -> Response:
        # A failing store is shown but leaves the proxy ready: traffic must go on.
        ready = self.warm.is_set()
        state = {"status": "ready" if ready else "starting", "store": "ok" if self._store.healthy else "failing"}
        return JSONResponse(state, 200 if ready else 503)


async def _home(request: Request) -> Response:
    return PlainTextResponse(_HOME.format(url=str(request.base_url).rstrip("/")))


async def _health(_: Request) -> Response:
    return JSONResponse({"status": "ok"})


def _is_own(method: str, path: str) -> bool:
    return path.startswith("/rotgauge/") or path == "/rotgauge" or (path in _OWN_PAGES and method in ("GET", "HEAD"))


def build_app(settings: Settings, on_report: OnReport | None = None) -> App:
    """The ASGI app. Its lifespan closes the store."""
    return App(settings, on_report, Log(settings))


def serve(settings: Settings, on_ready: Callable[[str], None] | None = None) -> None:
    """Serves until SIGINT or SIGTERM, then lets open streams finish and flushes the store."""
    log = Log(settings)
    with _prepared(settings, None, log) as (server, listener, _):
        log.event("info", f"Listening on {_url_of(listener)}")
        if on_ready:
            on_ready(_url_of(listener))
        # The loop waits this long for the interpreter after each system call while a large request is being read.
        sys.setswitchinterval(0.001)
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
    with _prepared(settings, on_report, Log(settings) if log else None) as (server, listener, app):
        # No second Ctrl-C can reach a thread, so a stream that never ends must not hold it for ever.
        server.config.timeout_graceful_shutdown = 30
        url = _url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), name="rotgauge-server", daemon=True)
        thread.start()
        try:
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
def _prepared(
    settings: Settings, on_report: OnReport | None, log: Log | None
) -> Iterator[tuple[uvicorn.Server, socket.socket, App]]:
    _allow_many_connections()
    logging.getLogger("uvicorn.error").addFilter(_is_news)
    with _listen(settings.host, settings.port) as listener:
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        with closing(App(settings, on_report, log)) as app:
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
            yield uvicorn.Server(config), listener, app


def _is_news(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith(_EXPECTED)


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


def _url_of(listener: socket.socket) -> str:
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
