"""The ASGI app: builds the store, engine, relay and pages, and routes each request to one of them."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from rotgauge import tokens
from rotgauge.engine import Engine
from rotgauge.judge.client import Judge
from rotgauge.model.findings import TruncationKind
from rotgauge.model.record import Report
from rotgauge.proxy import Analysis, Outputs, Relay, SignedEdits
from rotgauge.server.browser_guard import BrowserGuard
from rotgauge.server.exports import Exports
from rotgauge.server.scrapes import Scrapes
from rotgauge.settings import Settings, faults_in_remedies
from rotgauge.store import Store
from rotgauge.telemetry import Log, Metrics, WorkerSlot
from rotgauge.upstream import Targets
from rotgauge.upstream.relay_client import Client
from rotgauge.upstream.targets import MISSING_VERSION

OnReport = Callable[[Report], None]

PAGES_AFTER_SECONDS = 1.0
"""From the vocabulary's loading to that of the pages."""
_PROBES = frozenset({"/metrics", "/healthz", "/readyz", "/favicon.ico"})
_OWN_PAGES = _PROBES | {"/"}


class ServeError(OSError):
    """The server cannot start. The message says why."""


class App:
    """Serves the health checks, metrics, pages and JSON API, and sends every other path to the relay."""

    def __init__(
        self, settings: Settings, on_report: OnReport | None, log: Log | None, slot: WorkerSlot | None = None
    ) -> None:
        if faults := [f"{'.'.join(key)}: {why}" for key, why in faults_in_remedies(settings)]:
            raise ServeError("\n".join(faults))
        try:
            targets = Targets(settings)
            client = Client(targets.all(), settings.connect_timeout, settings.read_timeout)
        except (ValueError, OSError) as error:
            raise ServeError(f"Cannot set up the upstream: {error}.") from None
        self.warm = threading.Event()
        self.loop: asyncio.AbstractEventLoop | None = None
        self._metrics = Metrics(settings, slot)
        self._scrapes = Scrapes(slot.folder if slot else None)
        self._log = log
        self._outputs = outputs = Outputs(self._metrics, log)
        self.tally = outputs.tally
        threading.Thread(target=self._warm_up, name="rotgauge-warm").start()
        with ExitStack() as parts:
            self._store = parts.enter_context(
                closing(Store(settings, outputs.fault, maintained=True, warn=outputs.warn))
            )
            exports = parts.enter_context(closing(Exports(self._store, outputs, self._failed)))
            outputs.listen("log", lambda r: outputs.warn(MISSING_VERSION) if targets.explains_404(r.record) else None)
            if on_report:
                outputs.listen("report", on_report)
            else:  # `run`, the demo and the pytest fixture take the reports themselves, and send none elsewhere
                exports.start(settings)
            self._judge = None
            if settings.has_judge:
                answers, count = self._store.judge_answers, self._metrics.judge_call
                self._judge = parts.enter_context(
                    closing(Judge(settings, partial(self._failed, "judge"), store=answers, on_call=count))
                )
            parts.callback(outputs.close)
            engine = Engine(
                settings,
                self._store,
                outputs.fault,
                self._judge,
                self._store.originals,
                shared=self._store.shared,
                stored_mutes=self._store.known_mutes,
                spans=exports.wants_spans,
                span_text=exports.wants_text,
            )
            self._metrics.cache(engine.cache_stats)
            outputs.listen("metrics", lambda _: self._metrics.cache(engine.cache_stats))
            self._analysis = parts.enter_context(closing(Analysis(settings, engine, outputs, self._store.shared)))
            signed = SignedEdits(settings, self._store.sent_versions)
            self._relay = Relay(settings, targets, client, self._analysis, signed, outputs)
            self._border = BrowserGuard(settings)
            self._probes = self._build_probes()
            self._routes = LazyRoutes(self._store, settings, self._agent_truncated)
            self._parts = parts.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._probes(scope, receive, send)
        elif not _is_own(scope["method"], path := scope["path"]):
            await self._border.admit(self._relay, scope, receive, send)
        elif path == "/metrics":
            await self._border.admit(self._probes, scope, receive, send)
        else:
            await (self._probes if path in _PROBES else self._routes)(scope, receive, send)

    def warm_pages(self) -> None:
        """Loads what the first page would otherwise wait for."""
        try:
            self._routes.warm()
        except Exception as error:
            self._outputs.fault("pages", error)

    def warm_pages_later(self) -> None:
        """On a thread, and after an agent that was waiting for the proxy has had its answer."""
        stopped = threading.Event()

        def later() -> None:
            self.warm.wait()
            if not stopped.wait(PAGES_AFTER_SECONDS):
                self.warm_pages()

        thread = threading.Thread(target=later, name="rotgauge-warm-pages", daemon=True)
        thread.start()
        self._parts.callback(thread.join)
        self._parts.callback(stopped.set)

    def drain(self) -> None:
        """Blocks until every finished turn is analysed and stored. Call it from outside the event loop."""
        if self.loop is not None:
            # A client can have its last bytes a moment before the loop hands that turn over.
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self.loop).result()
        self._analysis.drain()
        if self._judge:
            self._judge.drain()
        self._store.flush()

    def refuse_new_requests(self) -> None:
        """The relay and `/readyz` answer 503 from now on. Open requests, the metrics and the pages go on."""
        self._relay.is_stopping = True

    @property
    def has_open_requests(self) -> bool:
        return self._relay.open_requests > 0

    def count_last_turns(self) -> None:
        """Blocks until every finished turn is in the metrics."""
        self._analysis.drain()
        self._outputs.close()

    @property
    def awaits_scrape(self) -> bool:
        """Prometheus has been reading the metrics, and has not seen the latest."""
        return self._scrapes.is_due(self._outputs.counted_at)

    def close(self) -> None:
        """Finishes the analysis and closes the store."""
        self.loop = None
        self._parts.close()

    def _failed(self, stage: str, message: str, is_news: bool) -> None:
        self._metrics.internal_error(stage)
        if is_news:
            self._outputs.warn(message)

    def _agent_truncated(self, agent: str, model: str, kind: TruncationKind, count: int) -> None:
        self._metrics.agent_truncation(agent, model, kind, count)
        self._outputs.counted_at = time.time()
        if self._log:
            self._log.agent_truncation(agent, model, kind, count)

    def _warm_up(self) -> None:
        try:
            tokens.warm()
        except Exception as error:
            self._outputs.fault("tokens", error)
        self.warm.set()

    @asynccontextmanager
    async def _lifespan(self, _: object) -> AsyncIterator[None]:
        self.loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            await self._relay.close()
            await asyncio.to_thread(self.close)

    def _build_probes(self) -> Router:
        endpoints: dict[str, Callable[[Request], object]] = {
            "/metrics": self._render_metrics,
            "/healthz": _health,
            "/readyz": self._readiness,
            # Relayed, this would take a browser's cookies to the upstream.
            "/favicon.ico": lambda _: Response(status_code=204),
        }
        return Router([Route(path, endpoint) for path, endpoint in endpoints.items()], lifespan=self._lifespan)

    def _render_metrics(self, request: Request) -> Response:
        self._scrapes.note(request.headers)
        body, content_type = self._metrics.render()
        return Response(body, headers={"content-type": content_type})

    async def _readiness(self, _: Request) -> Response:
        # A failing store is shown but leaves the proxy ready: traffic must go on.
        status = "stopping" if self._relay.is_stopping else "ready" if self.warm.is_set() else "starting"
        state = {"status": status, "store": "ok" if self._store.healthy else "failing"}
        return JSONResponse(state, 200 if status == "ready" else 503)


async def _health(_: Request) -> Response:
    return JSONResponse({"status": "ok"})


def _is_own(method: str, path: str) -> bool:
    return path.startswith("/rotgauge/") or path == "/rotgauge" or (path in _OWN_PAGES and method in ("GET", "HEAD"))


def build_app(settings: Settings, on_report: OnReport | None = None) -> App:
    """The ASGI app. Its lifespan closes the store."""
    return App(settings, on_report, Log(settings))


class LazyRoutes:
    """The pages and the JSON API, loaded on first use: importing FastAPI would delay the first relayed request."""

    def __init__(self, store: Store, settings: Settings, on_cut: Callable[[str, str, TruncationKind, int], None]):
        self._parts = store, settings, on_cut
        self._app: ASGIApp | None = None
        self._loading = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app or await asyncio.to_thread(self._load)
        await app(scope, receive, send)

    def warm(self) -> None:
        """Does now what the first page would otherwise wait for. Call it from outside the event loop."""
        self._load()
        from rotgauge.web import pages

        pages.warm()

    def _load(self) -> ASGIApp:
        with self._loading:
            if self._app is None:
                from rotgauge.web.application import application

                self._app = application(*self._parts)
            return self._app
