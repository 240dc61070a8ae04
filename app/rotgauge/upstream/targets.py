"""Chooses the upstream for a request, and builds its URL. A request can never choose the host.

With no upstream, a request goes to Anthropic if it is for the Messages API, has an `sk-ant-` bearer token, or is not a
turn and has an `anthropic-version` or `x-api-key` header. It goes to Google if it has one of Google's paths
(`/v1beta/…`, `/upload/…`, `…:countTokens`) or keys (`x-goog-api-key`, `?key=`, an `AIza…` token).
"""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, urlsplit

from pydantic import ConfigDict, Field

from rotgauge.model.context import Api
from rotgauge.model.record import TurnRecord
from rotgauge.settings import Settings

OPENAI = "https://api.openai.com"
ANTHROPIC = "https://api.anthropic.com"
GOOGLE = "https://generativelanguage.googleapis.com"

# Some servers take a backslash for a slash, or drop a segment's `;parameters`.
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?(?:[/\\;?#\x00]|$)")
_ANTHROPIC_PATH = re.compile(r"/v1/(?:messages|complete)(?:/|$)|/api/hello$")
# Under /v1, which all three vendors have, only a verb or a collection of Google's own tells.
_GOOGLE_PATH = re.compile(
    r"/(?:upload/|download/|v1(?:alpha|beta1?|internal)\b|v1/(?:cachedContents|tunedModels|projects|publishers)\b)"
    r"|.*(?::|%3[Aa])(?:\w*[gG]enerateContent|countTokens|embedContent|batchEmbedContents|predict\w*)$"
)
# Two forms of API key, and an OAuth token
_GOOGLE_KEY = re.compile(r"(?:^|[ =])(?:AIza|AQ\.|ya29\.)")
_KEY_PARAMETER = re.compile(r"(?:^|&)key=")
_VERSION = re.compile(r"/v\d\w*$")
_DECODINGS = 4
MISSING_VERSION = (
    "The upstream answered 404 to a Messages request, and its URL does not end in /v1. "
    "Unlike ANTHROPIC_BASE_URL, an --upstream with a path needs that: add /v1."
)
# The SDKs' own name comes first. LiteLLM and LangChain read the others.
OPENAI_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
ANTHROPIC_VARIABLES = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL")
GEMINI_VARIABLE = "GOOGLE_GEMINI_BASE_URL"


def is_contained(path: str) -> bool:
    """Whether the path stays under a base path, however often the servers on the way decode it."""
    if not path.startswith("/"):
        return False
    for _ in range(_DECODINGS):
        if _DOT_SEGMENT.search(path):
            return False
        decoded = unquote(path)
        if decoded == path:
            return True
        path = decoded
    return False


class SplitSettings(Settings):
    """Settings with a base URL for each vendor's SDK, read as that SDK reads it. `upstream` comes before them."""

    # It is never validated, and building its validator would delay the start.
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=False)

    openai_base: str | None = Field(default=None, repr=False)
    anthropic_base: str | None = Field(default=None, repr=False)
    gemini_base: str | None = Field(default=None, repr=False)

    @classmethod
    def of(
        cls, settings: Settings, openai: str | None, anthropic: str | None, gemini: str | None = None
    ) -> "SplitSettings":
        fields = {name: getattr(settings, name) for name in Settings.model_fields}
        fields |= {"openai_base": openai, "anthropic_base": anthropic, "gemini_base": gemini}
        return cls.model_construct(settings.model_fields_set, **fields)


def base_url_in(environment: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    """The first of these variables that is set. The error names it, and never quotes it."""
    name = next((name for name in names if environment.get(name, "").strip()), None)
    return None if name is None else checked_url(environment[name], f"variable {name}")


def checked_url(url: str, origin: str) -> str:
    try:
        return Settings(upstream=url).upstream or url
    except ValueError:
        raise ValueError(f"{origin}: expected an http:// or https:// URL. Mend it, or give --upstream.") from None


@dataclass(frozen=True)
class Target:
    """An upstream's base URL, split into the origin that is safe to show and the parts that may hold a key."""

    origin: str
    """Scheme, host and port: the part that is safe to show."""
    host: str
    port: int
    path: str = field(repr=False)
    query: str = field(repr=False)
    authorization: bytes | None = field(repr=False)
    """From the URL's `user:password@`."""
    has_version: bool = False
    """The base URL stands for the request's leading `/v1`."""

    @classmethod
    def parse(cls, url: str) -> "Target":
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("an upstream is a URL that starts with http:// or https://")
        login, _, address = parts.netloc.rpartition("@")
        pair = unquote(login if ":" in login else f"{login}:")
        return cls(
            origin=f"{parts.scheme}://{address}",
            host=parts.hostname,
            port=parts.port or (443 if parts.scheme == "https" else 80),
            path=parts.path.rstrip("/"),
            query=parts.query,
            authorization=b"Basic " + b64encode(pair.encode()) if login else None,
            has_version=bool(parts.path.rstrip("/")),
        )

    @property
    def may_lack_version(self) -> bool:
        """Its path replaces `/v1` and names no version, as when it was copied from `ANTHROPIC_BASE_URL`."""
        return self.has_version and not _VERSION.search(self.path)

    def url(self, path: str, query: str) -> str:
        """The URL for a request's path, which `is_contained` has passed."""
        if self.has_version and (path == "/v1" or path.startswith("/v1/")):
            path = path.removeprefix("/v1")
        elif self.has_version and self.path.endswith("/v1beta") and path.startswith("/v1beta/"):
            path = path.removeprefix("/v1beta")
        if self.query:
            named = {pair.partition("=")[0] for pair in query.split("&")}
            ours = [pair for pair in self.query.split("&") if pair.partition("=")[0] not in named]
            query = "&".join(filter(None, [*ours, query]))
        # A bare `#` would cut off the rest as a fragment.
        return f"{self.origin}{self.path}{path}{'?' if query else ''}{query}".replace("#", "%23")


class Targets:
    """Every upstream that the settings allow."""

    def __init__(self, settings: Settings) -> None:
        self._vendors = _vendors(settings)
        self.shared = self._vendors[:2]
        """For OpenAI's APIs, and for Anthropic's."""
        self._agents = {name: _vendors(settings.for_agent(name)) for name in settings.agents}

    def all(self) -> set[Target]:
        return {target for vendors in (self._vendors, *self._agents.values()) for target in vendors}

    def choose(self, agent: str, api: Api | None, path: str, headers: Mapping[str, str], query: str = "") -> Target:
        openai, anthropic, google = self._agents.get(agent, self._vendors)
        if openai is google:
            return openai
        if _GOOGLE_PATH.match(path) or (api is None and ("x-goog-api-key" in headers or _GOOGLE_KEY.search(query))):
            return google
        # A gateway that the agent itself named may take any vendor's key on OpenAI's APIs.
        if openai.origin != OPENAI and api is not Api.MESSAGES and "anthropic-version" not in headers:
            target = anthropic if _ANTHROPIC_PATH.match(path) else openai
        else:
            target = anthropic if _is_for_anthropic(api, path, headers) else openai
        return google if target.origin in (OPENAI, ANTHROPIC) and _has_google_key(headers, query) else target

    def explains_404(self, record: TurnRecord) -> bool:
        """Whether the turn failed in the way that `MISSING_VERSION` describes."""
        is_not_found = record.status == 404 and record.protocol is Api.MESSAGES
        return is_not_found and self.choose(record.agent, Api.MESSAGES, "", {}).may_lack_version


def _vendors(settings: Settings) -> tuple[Target, Target, Target]:
    if settings.upstream is not None:
        target = Target.parse(settings.upstream)
        return target, target, target
    openai, anthropic, google = map(Target.parse, (OPENAI, ANTHROPIC, GOOGLE))
    if isinstance(settings, SplitSettings):
        # OpenAI's SDK adds only the endpoint to its base URL, and the other two add a version as well.
        if settings.openai_base:
            openai = replace(Target.parse(settings.openai_base), has_version=True)
        if settings.anthropic_base:
            anthropic = replace(Target.parse(settings.anthropic_base), has_version=False)
        if settings.gemini_base:
            google = replace(Target.parse(settings.gemini_base), has_version=False)
    return openai, anthropic, google


def _has_google_key(headers: Mapping[str, str], query: str) -> bool:
    """By its place or by its shape."""
    keys = (query, *[headers.get(name, "") for name in ("authorization", "x-api-key", "api-key")])
    return "x-goog-api-key" in headers or bool(_KEY_PARAMETER.search(query)) or any(map(_GOOGLE_KEY.search, keys))


def _is_for_anthropic(api: Api | None, path: str, headers: Mapping[str, str]) -> bool:
    # Both vendors have /v1/models and /v1/files, and one vendor's key must not reach the other.
    if headers.get("authorization", "").startswith("Bearer sk-ant-"):
        return True
    if api is not None:
        return api is Api.MESSAGES
    return "anthropic-version" in headers or "x-api-key" in headers or bool(_ANTHROPIC_PATH.match(path))
