"""What the proxy says about its traffic: Prometheus metrics and the log."""

from rotgauge.telemetry.labels import BANDS, band
from rotgauge.telemetry.log import Log, describe
from rotgauge.telemetry.metrics import Metrics
from rotgauge.telemetry.shared import Seat

__all__ = ["BANDS", "Log", "Metrics", "Seat", "band", "describe"]
