"""What the proxy says about its traffic: Prometheus metrics and the log."""

from rotgauge.telemetry.log import Log, describe
from rotgauge.telemetry.metrics import Metrics

__all__ = ["Log", "Metrics", "describe"]
