"""The way out: which URL a request goes to, and the HTTP client that takes it there unchanged."""

from rotgauge.upstream.client import Client, Headers, Response, UpstreamError
from rotgauge.upstream.judge import RemoteJudge
from rotgauge.upstream.targets import Target, Targets, is_contained

__all__ = ["Client", "Headers", "RemoteJudge", "Response", "Target", "Targets", "UpstreamError", "is_contained"]
