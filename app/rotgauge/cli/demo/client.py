"""The HTTP client of a demo agent. It puts the agent's name in the path, and sends no conversation id."""

import json
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from rotgauge.model.context import Api, Kind
from rotgauge.scripted import Say, ToolCall
from rotgauge.wire import read_reply

_PATHS = {Api.CHAT: "/v1/chat/completions", Api.RESPONSES: "/v1/responses", Api.MESSAGES: "/v1/messages"}


class DemoError(Exception):
    """A demo agent's request failed."""


class Client:
    def __init__(self, url: str, agent: str) -> None:
        self._address = urlsplit(url).netloc
        self._agent = agent
        self.last_turn = ""

    def send(self, api: Api, body: Mapping[str, Any]) -> Say:
        with closing(HTTPConnection(self._address, timeout=60)) as connection:
            path = f"/agents/{self._agent}{_PATHS[api]}"
            try:
                connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
                response = connection.getresponse()
                reply = read_reply(api, response.status, response.read())
            except (HTTPException, OSError) as error:
                raise DemoError(f"a call by {self._agent} broke off: {error!r}.") from error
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
