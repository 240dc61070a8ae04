"""The proxy's own routes for reading what it has seen."""

from rotgauge.web.api import api_router

__all__ = ["api_router"]
