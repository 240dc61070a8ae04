"""Reads the instructions in a context into rules, finds their conflicts, and tests replies against them."""

from rotgauge.rules.adherence import verify
from rotgauge.rules.book import in_force
from rotgauge.rules.reading import prepare

__all__ = ["in_force", "prepare", "verify"]
