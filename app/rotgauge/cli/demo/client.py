"""The HTTP client of a demo agent. It puts the agent's name in the path, and sends no conversation id."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from rotgauge.cli import proxy_client
from rotgauge.model.context import Api, Kind
from rotgauge.scripted import Say, ToolCall
from rotgauge.wire import read_reply

_PATHS = {Api.CHAT: "/v1/chat/completions", Api.RESPONSES: "/v1/responses", Api.MESSAGES: "/v1/messages"}


class DemoError(Exception):
    """A demo agent's request failed."""


class Client:
    """Sends one demo agent's requests to the proxy, and remembers the id of its last turn."""

    def __init__(self, url: str, agent: str) -> None:
        self._proxy = urlsplit(url)
        self._agent = agent
        self.last_turn = ""

    def send(self, api: Api, body: Mapping[str, Any]) -> Say:
        try:
            response = proxy_client.request(self._proxy, "POST", f"/agents/{self._agent}{_PATHS[api]}", 60, body)
        except proxy_client.ProxyRequestError as error:
            raise DemoError(f"a call by {self._agent} broke off: {error}.") from error
        reply = read_reply(api, response.status_code, response.content)
        if reply.failed:
            raise DemoError(f"a call by {self._agent} failed with status {reply.status}: {reply.error}")
        self.last_turn = response.headers.get("x-rotgauge-turn", "")
        calls = tuple(
            ToolCall(block.name or "", json.loads(block.text), block.call_id or "")
            for message in reply.messages
            for block in message.blocks
            if block.kind is Kind.TOOL_CALL
        )
        return Say(reply.text, calls)
