"""Reads a client's request from ASGI: its agent, API and headers."""

from urllib.parse import unquote

from starlette.types import Scope

from rotgauge.model.call import DEFAULT_AGENT
from rotgauge.model.context import Api
from rotgauge.privacy import mask_name, printable
from rotgauge.text import unicode
from rotgauge.upstream.relay_client import Headers
from rotgauge.wire import api_for

_AGENTS = "/agents/"
_MAX_NAME_LENGTH = 100


class Request:
    """A request's head, with the agent's name taken from `/agents/NAME` or `x-rotgauge-agent`."""

    __slots__ = ("agent", "api", "headers", "method", "path", "query", "raw_headers")

    def __init__(self, scope: Scope) -> None:
        self.method: str = scope["method"]
        self.raw_headers: Headers = scope["headers"]
        self.headers = {unicode.decode(name): unicode.decode(value) for name, value in self.raw_headers}
        self.query = unicode.decode(scope["query_string"])
        # The raw path, since decoding would turn a model's `%2F` into a slash.
        path = unicode.decode(scope["raw_path"])
        name = self.headers.get("x-rotgauge-agent")
        if path.startswith(_AGENTS):
            name, _, rest = path.removeprefix(_AGENTS).partition("/")
            name, path = unquote(name), f"/{rest}"
        self.path = path
        # Masking comes before the cut, since half a key matches nothing.
        name = name and mask_name(name[: 10 * _MAX_NAME_LENGTH], self.headers, self.query)
        self.agent = (name and printable(name)[:_MAX_NAME_LENGTH].strip()) or DEFAULT_AGENT
        self.api: Api | None = api_for(path) if self.method == "POST" else None

    @property
    def bypasses(self) -> bool:
        return self.headers.get("x-rotgauge-bypass", "0").lower() not in ("0", "false", "no", "off")

    @property
    def wants_websocket(self) -> bool:
        return "websocket" in self.headers.get("upgrade", "").lower()

    @property
    def dialect(self) -> Api | None:
        """The API whose error shape the client expects."""
        if self.api is None and ("anthropic-version" in self.headers or self.path.startswith("/v1/messages")):
            return Api.MESSAGES
        return self.api

    @property
    def length(self) -> int:
        """Of the body; 0 if it is not given."""
        return int(self.headers.get("content-length", 0))
