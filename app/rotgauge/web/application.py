"""Builds the FastAPI app that serves rotgauge's own routes."""

from collections.abc import Callable

from fastapi import FastAPI

from rotgauge.model.findings import TruncationKind
from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.web.api import api_router
from rotgauge.web.auth.rate_limit import RateLimiter
from rotgauge.web.handles import handles_router
from rotgauge.web.mutes import mutes_router
from rotgauge.web.site import site_router
from rotgauge.web.truncations import truncations_router


def application(store: Store, settings: Settings, on_cut: Callable[[str, str, TruncationKind, int], None]) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        # It can export query strings, and so keys.
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
    )
    app.state.guesses = RateLimiter()
    # First, since the private API claims every other path under its prefix.
    app.include_router(truncations_router(settings, on_cut))
    app.include_router(handles_router(store))
    app.include_router(mutes_router(store, settings))
    app.include_router(api_router(store, settings))
    # Last, since it claims all that is left under /rotgauge.
    app.include_router(site_router(store, settings))
    return app
