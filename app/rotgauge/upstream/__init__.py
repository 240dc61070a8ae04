"""Chooses the URL that a request goes to.

Import a client from its own module, since each library is slow to load: `relay_client` (aiohttp) forwards an agent's
requests unchanged, and `api_client` (httpx) sends rotgauge's own.
"""

from rotgauge.upstream.targets import (
    ANTHROPIC_VARIABLES,
    GEMINI_VARIABLE,
    OPENAI_VARIABLES,
    SplitSettings,
    Target,
    Targets,
    base_url_in,
    checked_url,
    is_contained,
)

__all__ = [
    "ANTHROPIC_VARIABLES",
    "GEMINI_VARIABLE",
    "OPENAI_VARIABLES",
    "SplitSettings",
    "Target",
    "Targets",
    "base_url_in",
    "checked_url",
    "is_contained",
]
