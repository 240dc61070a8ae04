"""Chooses the upstream for a request, and builds its URL. A request can never choose the host."""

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

# Some servers take a backslash for a slash, or drop a segment's `;parameters`.
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?(?:[/\\;?#\x00]|$)")
_ANTHROPIC_PATH = re.compile(r"/v1/(?:messages|complete)(?:/|$)|/api/hello$")
_VERSION = re.compile(r"/v\d\w*$")
_DECODINGS = 4
MISSING_VERSION = (
    "The upstream answered 404 to a Messages request, and its URL does not end in /v1. "
    "Unlike ANTHROPIC_BASE_URL, an --upstream with a path needs that: add /v1."
)
# The SDKs' own name comes first. LiteLLM and LangChain read the others.
OPENAI_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
ANTHROPIC_VARIABLES = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL")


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
    """Settings with a base URL for each vendor's SDK, read as that SDK reads it. `upstream` comes before both."""

    # It is never validated, and building its validator would delay the start.
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=False)

    openai_base: str | None = Field(default=None, repr=False)
    anthropic_base: str | None = Field(default=None, repr=False)

    @classmethod
    def of(cls, settings: Settings, openai: str | None, anthropic: str | None) -> "SplitSettings":
        fields = {name: getattr(settings, name) for name in Settings.model_fields}
        return cls.model_construct(settings.model_fields_set, **fields, openai_base=openai, anthropic_base=anthropic)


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
        if self.query:
            named = {pair.partition("=")[0] for pair in query.split("&")}
            ours = [pair for pair in self.query.split("&") if pair.partition("=")[0] not in named]
            query = "&".join(filter(None, [*ours, query]))
        # A bare `#` would cut off the rest as a fragment.
        return f"{self.origin}{self.path}{path}{'?' if query else ''}{query}".replace("#", "%23")


class Targets:
    """Every upstream that the settings allow."""

    def __init__(self, settings: Settings) -> None:
        self.shared = _pair(settings)
        """For OpenAI's APIs, and for Anthropic's."""
        self._agents = {name: _pair(settings.for_agent(name)) for name in settings.agents}

    def all(self) -> set[Target]:
        return {target for pair in (self.shared, *self._agents.values()) for target in pair}

    def choose(self, agent: str, api: Api | None, path: str, headers: Mapping[str, str]) -> Target:
        openai, anthropic = self._agents.get(agent, self.shared)
        # A gateway that the agent itself named may take any vendor's key on OpenAI's APIs.
        if openai.origin != OPENAI and api is not Api.MESSAGES and "anthropic-version" not in headers:
            return anthropic if _ANTHROPIC_PATH.match(path) else openai
        return anthropic if openai is anthropic or _is_for_anthropic(api, path, headers) else openai

    def explains_404(self, record: TurnRecord) -> bool:
        """Whether the turn failed in the way that `MISSING_VERSION` describes."""
        is_not_found = record.status == 404 and record.protocol is Api.MESSAGES
        return is_not_found and self.choose(record.agent, Api.MESSAGES, "", {}).may_lack_version


def _pair(settings: Settings) -> tuple[Target, Target]:
    if settings.upstream is not None:
        target = Target.parse(settings.upstream)
        return target, target
    openai, anthropic = Target.parse(OPENAI), Target.parse(ANTHROPIC)
    if isinstance(settings, SplitSettings):
        # OpenAI's SDK adds only the endpoint to its base URL, and Anthropic's adds /v1 too.
        if settings.openai_base:
            openai = replace(Target.parse(settings.openai_base), has_version=True)
        if settings.anthropic_base:
            anthropic = replace(Target.parse(settings.anthropic_base), has_version=False)
    return openai, anthropic


def _is_for_anthropic(api: Api | None, path: str, headers: Mapping[str, str]) -> bool:
    # Both vendors have /v1/models and /v1/files, and one vendor's key must not reach the other.
    if headers.get("authorization", "").startswith("Bearer sk-ant-"):
        return True
    if api is not None:
        return api is Api.MESSAGES
    return "anthropic-version" in headers or "x-api-key" in headers or bool(_ANTHROPIC_PATH.match(path))
