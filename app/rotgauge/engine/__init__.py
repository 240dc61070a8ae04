"""Runs a turn: reads it, links it, checks it, treats it, and reports it. The proxy and every command use this."""

from rotgauge.engine.engine import Engine
from rotgauge.engine.steps import Inspection, ParsedRequest

__all__ = ["Engine", "Inspection", "ParsedRequest"]
