"""Four scripted agents, three of them with a fault, that run through the real proxy to a scripted model."""

from rotgauge.demo.client import DemoError
from rotgauge.demo.stage import SCENES, Outcome, staged

__all__ = ["SCENES", "DemoError", "Outcome", "staged"]
