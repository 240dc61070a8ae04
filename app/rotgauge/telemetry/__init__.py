"""What the proxy says about its traffic: Prometheus metrics and the log."""

from rotgauge.telemetry.labels import BANDS, band
from rotgauge.telemetry.log import Log, describe
from rotgauge.telemetry.metrics import Metrics

__all__ = ["BANDS", "Log", "Metrics", "band", "describe"]
