"""The proxy's Prometheus metrics and its log."""

from rotgauge.telemetry.labels import BANDS, band
from rotgauge.telemetry.log import Log, describe
from rotgauge.telemetry.metrics import Metrics
from rotgauge.telemetry.shared import WorkerSlot

__all__ = ["BANDS", "Log", "Metrics", "WorkerSlot", "band", "describe"]
