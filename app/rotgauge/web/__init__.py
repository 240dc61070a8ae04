"""The proxy's own routes for reading what it has seen, and for agents to report their own cuts."""

from rotgauge.web.api import api_router
from rotgauge.web.border import Border
from rotgauge.web.handles import handles_router
from rotgauge.web.site import site_router
from rotgauge.web.truncations import truncations_router

__all__ = ["Border", "api_router", "handles_router", "site_router", "truncations_router"]
