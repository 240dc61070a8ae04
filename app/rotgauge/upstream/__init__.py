"""The way out: which URL a request goes to, and the HTTP client that takes it there unchanged."""

from rotgauge.upstream.client import Client, Headers, Response, UpstreamError
from rotgauge.upstream.targets import Target, Targets, is_contained
from rotgauge.upstream.variables import ANTHROPIC_VARIABLES, OPENAI_VARIABLES, SplitSettings, base_url_in, checked_url

__all__ = [
    "ANTHROPIC_VARIABLES",
    "OPENAI_VARIABLES",
    "Client",
    "Headers",
    "Response",
    "SplitSettings",
    "Target",
    "Targets",
    "UpstreamError",
    "base_url_in",
    "checked_url",
    "is_contained",
]
