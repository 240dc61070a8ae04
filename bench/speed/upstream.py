"""A Chat Completions upstream that costs next to nothing: it looks for four keys, and parses no request.

    python -m bench.speed.upstream CORPUS PORT

`POST /pace` with `[DELAY, GAP]` sets the seconds before an answer, and between a stream's chunks.
"""

import asyncio
import json
import re
import sys
from pathlib import Path

import uvloop

from bench.corpus import Corpus
from bench.speed.traffic import BYTES_PER_TOKEN, CODER, MODEL, Texts

_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: %b\r\n%b\r\n\r\n"
_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")
_VALUE = re.compile(rb'\s*"?([\w\[]+)')


class Upstream:
    """Answers each request with canned text, whole or streamed, at the pace that was set."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._delay = self._gap = 0.0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = _LENGTH.search(head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                if head.startswith(b"POST /pace "):
                    self._delay, self._gap = json.loads(body)
                    writer.write(_whole({}))
                else:
                    await self._answer(body, writer)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def _answer(self, body: bytes, writer: asyncio.StreamWriter) -> None:
        seed, stream = int(_field(body, b"seed") or 0), _field(body, b"stream") == b"true"
        tools = _field(body, b"tools").startswith(b"[")
        is_coder = _field(body, b"user") == CODER.encode()
        message = self._texts.coding_step(seed)[0] if is_coder else self._texts.reply(seed, tools, stream)
        frame = {"id": f"chatcmpl-{seed}", "object": "chat.completion", "created": 1, "model": MODEL}
        if self._delay:
            await asyncio.sleep(self._delay)
        if stream:
            await self._stream(frame | {"object": "chat.completion.chunk"}, message["content"], writer)
            return
        read = int(len(body) / BYTES_PER_TOKEN / 1.1)  # JSON escapes add about a tenth
        usage = {"prompt_tokens": read, "completion_tokens": 60, "total_tokens": read + 60}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tools else "stop"}
        writer.write(_whole(frame | {"choices": [choice], "usage": usage}))

    async def _stream(self, frame: dict, text: str, writer: asyncio.StreamWriter) -> None:
        def event(delta: dict, finish: str | None = None) -> bytes:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return _chunk(b"data: %b\n\n" % json.dumps(frame | {"choices": [choice]}).encode())

        writer.write(_HEAD % (b"text/event-stream", b"transfer-encoding: chunked") + event({"role": "assistant"}))
        for start in range(0, len(text), 4):
            # Chunks sent back to back would arrive as one, which no model's do.
            await asyncio.sleep(self._gap)
            if writer.is_closing():
                raise ConnectionError
            writer.write(event({"content": text[start : start + 4]}))
        writer.write(event({}, "stop") + _chunk(b"data: [DONE]\n\n") + _chunk(b""))


def _field(body: bytes, name: bytes) -> bytes:
    """The start of a key's value. A quote within a string is escaped, so text cannot pass for a key."""
    key = b'"%b":' % name
    at = body.rfind(key)
    value = _VALUE.match(body, at + len(key)) if at >= 0 else None
    return value[1] if value else b""


def _whole(value: dict) -> bytes:
    body = json.dumps(value).encode()
    return _HEAD % (b"application/json", b"content-length: %d" % len(body)) + body


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


async def main(corpus: str, port: str) -> None:
    upstream = Upstream(Texts(Corpus(Path(corpus))))
    server = await asyncio.start_server(upstream.serve, "127.0.0.1", int(port), backlog=4096, limit=1 << 20)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
