"""Builds the app from its parts, and serves it."""

from rotgauge.server.tuning import quick_imports

with quick_imports():
    from rotgauge.server.app import App, ServeError, build_app
    from rotgauge.server.serving import Running, is_free, running, serve

__all__ = ["App", "Running", "ServeError", "build_app", "is_free", "running", "serve"]
