"""Lists each API's module, and tells from a path or a body which API a request uses."""

from collections.abc import Mapping
from typing import Any, Protocol

from rotgauge.model.context import Api, Message
from rotgauge.model.reply import Reply
from rotgauge.wire import chat, gemini, messages, responses
from rotgauge.wire.options import Options
from rotgauge.wire.values import Json, mappings, string


class Dialect(Protocol):
    """What the module of one API provides: `chat`, `responses`, `messages` or `gemini`."""

    @property
    def LIST(self) -> str:
        """The field that holds the messages."""

    @property
    def PREAMBLE(self) -> str | None:
        """The field that holds instructions outside that list."""

    def read_message(self, item: Json, digest: int) -> Message: ...

    def read_options(self, body: Json) -> Options: ...

    def read_reply(self, body: Json, status: int, digest: int) -> Reply: ...

    def assemble(self, stream: bytes) -> tuple[Json, bool]: ...


DIALECTS: dict[Api, Dialect] = {Api.CHAT: chat, Api.RESPONSES: responses, Api.MESSAGES: messages, Api.GEMINI: gemini}

_ANTHROPIC_FIELDS = ("system", "anthropic_version", "stop_sequences", "output_config", "mcp_servers")
_ANTHROPIC_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")
_RESPONSES_FIELDS = ("input", "previous_response_id", "conversation", "instructions")


def api_for(path: str) -> Api | None:
    """The API of a POST to this path, if it is a turn."""
    segments = path.partition("?")[0].rstrip("/").split("/")
    if segments[-2:] == ["chat", "completions"]:
        return Api.CHAT
    if segments[-1] == "responses":
        return Api.RESPONSES
    # OpenAI's /threads/ID/messages only stores one.
    if segments[-1] == "messages" and segments[-3:-2] != ["threads"]:
        return Api.MESSAGES
    return Api.GEMINI if gemini.route(path) else None


def guess_api(body: Mapping[str, Any]) -> Api:
    """For a recorded body that has no path. Plain text reads the same as Chat or as Messages."""
    if "messages" not in body:
        if gemini.LIST in body:
            return Api.GEMINI
        return Api.RESPONSES if any(field in body for field in _RESPONSES_FIELDS) else Api.CHAT
    items = mappings(body["messages"])
    if any(item.get("role") in ("tool", "function", "developer") or item.get("tool_calls") for item in items):
        return Api.CHAT
    kinds = {string(part.get("type")) for item in items for part in mappings(item.get("content"))}
    anthropic = (
        any(field in body for field in _ANTHROPIC_FIELDS)
        or any(kind.endswith(_ANTHROPIC_PARTS) and kind != "input_image" for kind in kinds)
        or any("input_schema" in tool for tool in mappings(body.get("tools")))
    )
    if anthropic:
        return Api.MESSAGES
    speaks_chat = "image_url" in kinds or "tools" in body or any(item.get("role") == "system" for item in items[:1])
    is_claude = string(body.get("model")).startswith("claude") and "max_tokens" in body
    return Api.MESSAGES if is_claude and not speaks_chat else Api.CHAT
