"""Analyses one request and its reply, for the proxy and every command. `pipeline.py` lists the stages."""

from rotgauge.engine.engine import Engine
from rotgauge.engine.state import Inspection, ParsedRequest

__all__ = ["Engine", "Inspection", "ParsedRequest"]
