"""The private routes, loaded apart from the relay: FastAPI and the templates would delay its first answer."""

import asyncio
import threading
from collections.abc import Callable

from starlette.types import ASGIApp, Receive, Scope, Send

from rotgauge.model.findings import TruncationKind
from rotgauge.settings import Settings
from rotgauge.store import Store


class Routes:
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
        from rotgauge import pages

        pages.warm()

    def _load(self) -> ASGIApp:
        with self._loading:
            if self._app is None:
                from rotgauge.web.application import application

                self._app = application(*self._parts)
            return self._app
