"""Builds conversations in any of the APIs, and runs them through the engine."""

import base64
import copy
import json
import struct
import zlib

from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall, history_items, render
from rotgauge.settings import Settings

PATHS = {
    Api.CHAT: "/v1/chat/completions",
    Api.RESPONSES: "/v1/responses",
    Api.MESSAGES: "/v1/messages",
    Api.GEMINI: "/v1beta/models/gemini-2.5-pro:generateContent",
}
MODELS = {Api.CHAT: "gpt-4o", Api.RESPONSES: "gpt-4o", Api.MESSAGES: "claude-sonnet-4-5", Api.GEMINI: "gemini-2.5-pro"}
NOT_GEMINI = (Api.CHAT, Api.RESPONSES, Api.MESSAGES)
"""For a test that needs call ids, a stream's last event, a message's `content`, or an experiment."""


def png(number, width=64, height=64):
    """A data URL. Each number gives another picture."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    data = (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
        + chunk(b"tEXt", b"Title\0%d" % number)
        + chunk(b"IDAT", zlib.compress(bytes(1 + (width + 7) // 8) * height))
        + chunk(b"IEND", b"")
    )
    return "data:image/png;base64," + base64.b64encode(data).decode()


def filler(tokens, seed=0):
    """Order records of about that many tokens."""
    rows = (
        {"order": 100_000 + seed * 7919 + n, "status": "shipped", "total": n * 37 % 1000} for n in range(tokens // 19)
    )
    return json.dumps(list(rows))


class Dialogue:
    """A history that grows in place. `items` is the API's own message list; other keywords go into the body."""

    def __init__(self, api=Api.CHAT, system=None, *, model=None, tools=(), **extra):
        self.api = api
        self.system = system
        self.model = model or MODELS[api]
        self.tools = tools
        self.extra = extra
        self.items = []
        self._called = {}

    def copy(self):
        return copy.deepcopy(self)

    def user(self, text, images=()):
        if self.api is Api.GEMINI:
            texts = [{"text": text}] if text or not images else []
            return self.add({"role": "user", "parts": texts + [self._image(url) for url in images]})
        return self.add({"role": "user", "content": self._content(text, images)})

    def assistant(self, reply):
        say = reply if isinstance(reply, Say) else Say(reply)
        self._called |= {call.id: call.name for call in say.calls}
        return self.add(*history_items(self.api, say))

    def result(self, call_id, output, images=(), failed=False):
        if self.api is Api.GEMINI:
            result = {"name": self._called.get(call_id, call_id), "response": {"error" if failed else "output": output}}
            result |= {"parts": [self._image(url) for url in images]} if images else {}
            return self.add({"role": "user", "parts": [{"functionResponse": result}]})
        content = self._content(output, images)
        if self.api is Api.CHAT:
            return self.add({"role": "tool", "tool_call_id": call_id, "content": content})
        if self.api is Api.RESPONSES:
            return self.add({"type": "function_call_output", "call_id": call_id, "output": content})
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        return self.add({"role": "user", "content": [block | {"is_error": True} if failed else block]})

    def tool(self, name, output, arguments=None, images=(), failed=False):
        """A call and its result."""
        call = ToolCall(name, arguments or {})
        return self.assistant(Say(calls=(call,))).result(call.id, output, images, failed)

    def add(self, *items):
        self.items += items
        return self

    def body(self):
        if self.api is Api.GEMINI:
            body = {"contents": list(self.items)}
            body |= {"systemInstruction": {"parts": [{"text": self.system}]}} if self.system else {}
            body |= {"tools": [{"functionDeclarations": list(map(self._definition, self.tools))}]} if self.tools else {}
            return body | self.extra
        body = {"model": self.model}
        if self.api is Api.CHAT:
            body["messages"] = ([{"role": "system", "content": self.system}] if self.system else []) + self.items
        elif self.api is Api.RESPONSES:
            body |= {"input": list(self.items)} | ({"instructions": self.system} if self.system else {})
        else:
            body |= {"max_tokens": 1024, "messages": list(self.items)} | (
                {"system": self.system} if self.system else {}
            )
        if self.tools:
            body["tools"] = [self._definition(name) for name in self.tools]
        return body | self.extra

    def encode(self):
        return json.dumps(self.body()).encode()

    def call(self, **fields):
        path = PATHS[self.api].replace(MODELS[Api.GEMINI], self.model)
        path = path.replace(":generate", ":streamGenerate") if self.extra.get("stream") else path
        return Call(api=self.api, body=self.encode(), path=path, **fields)

    def _content(self, text, images):
        if not images:
            return text
        texts = [{"type": "input_text" if self.api is Api.RESPONSES else "text", "text": text}] if text else []
        return texts + [self._image(url) for url in images]

    def _image(self, url):
        if self.api is Api.GEMINI:
            kind, source = (
                ("inlineData", {"data": url.split(",")[1]}) if "base64," in url else ("fileData", {"fileUri": url})
            )
            return {kind: {"mimeType": "image/png", **source}}
        if self.api is Api.CHAT:
            return {"type": "image_url", "image_url": {"url": url}}
        if self.api is Api.RESPONSES:
            return {"type": "input_image", "image_url": url}
        if not url.startswith("data:"):
            return {"type": "image", "source": {"type": "url", "url": url}}
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": url.split(",")[1]}}

    def _definition(self, name):
        schema = {"type": "object", "properties": {"query": {"type": "string"}}}
        named = {"name": name, "description": f"Runs {name}."}
        if self.api is Api.MESSAGES:
            return named | {"input_schema": schema}
        function = named | {"parameters": schema}
        if self.api is Api.GEMINI:
            return function
        return {"type": "function", **({"function": function} if self.api is Api.CHAT else function)}


class Session:
    """An engine that raises its internal errors. Keywords are settings."""

    def __init__(self, archive=None, **settings):
        from rotgauge.engine import Engine

        self.engine = Engine(Settings(**settings), archive)
        self.records = []
        self.report = None
        self.forwarded = None

    def send(self, dialogue, reply="OK", *, keep=True, **call_fields):
        """Runs one turn and returns its record. With `keep`, a successful reply joins the dialogue."""
        say = Say(reply) if isinstance(reply, str) else reply
        call = dialogue.call(**call_fields)
        inspection = self.engine.begin(self.engine.read(call))
        self.forwarded = json.loads(inspection.body or call.body)
        answer = say and RawResponse(status=say.status, body=b"".join(render(dialogue.api, say)))
        self.report = self.engine.finish(inspection, answer)
        self.records.append(self.report.record)
        if keep and say and say.status == 200:
            dialogue.assistant(say)
        return self.report.record


def found(record):
    """The severity of each code in a record, as plain strings."""
    return {finding.code.value: finding.severity.value for finding in record.findings}


def finding(record, code):
    """The record's only finding with this code."""
    (only,) = [finding for finding in record.findings if finding.code == code]
    return only


def warnings(record):
    return {code for code, severity in found(record).items() if severity != "info"}
