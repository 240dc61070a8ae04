"""The proxy's own routes for reading what it has seen, and for agents to report their own cuts."""

from rotgauge.web.border import Border
from rotgauge.web.routes import Routes

__all__ = ["Border", "Routes"]
