"""A real HTTP server on loopback that answers from a script."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from cachetools import LRUCache

from rotgauge import tokens, wire
from rotgauge.catalogue import Catalogue
from rotgauge.model.context import Api, Context
from rotgauge.scripted.replies import Say, render

_CACHE_BYTES = 16 * 1024 * 1024
_STORED_RESPONSES = 50_000


@dataclass(frozen=True)
class Received:
    """A request, as the model got it."""

    path: str
    headers: dict[str, str]
    raw: bytes
    context: Context
    tokens: int

    @property
    def api(self) -> Api:
        return self.context.api

    @property
    def body(self) -> dict[str, Any]:
        parsed: dict[str, Any] = json.loads(self.raw)
        return parsed


Script = Callable[[Received], Say | str]


class ScriptedUpstream:
    """A fake model provider that serves inside a `with` block, and asks `script` for each reply.

    A reply that states no usage gets the request's estimated size. `received` holds every request whole, so a server
    that stays up must turn `remember` off.
    """

    def __init__(self, script: Script = lambda _: "OK", *, remember: bool = True) -> None:
        self.script = script
        self._remember = remember
        self.received: list[Received] = []
        self._reader = wire.Reader(_CACHE_BYTES)
        self._catalogue = Catalogue({})
        self._stored_sizes: LRUCache[str | None, int] = LRUCache(_STORED_RESPONSES)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def answer(self, path: str, headers: dict[str, str], raw: bytes) -> tuple[int, str, list[bytes]]:
        """The status, content type and chunks for one POST."""
        api = wire.api_for(path.partition("?")[0])
        context = self._reader.request(api, raw, path) if api else None
        if context is None:
            status, message = (400, "The body is not a request.") if api else (404, "No such route.")
            return status, "application/json", [wire.error_body(api, status, message)]
        measure = tokens.measure(context, self._catalogue.profile(context.model))
        with self._lock:
            held = self._stored_sizes.get(context.previous_response, 0)
        size = held + measure.tokens.estimated
        received = Received(path, headers, raw, context, size)
        if self._remember:
            self.received.append(received)
        say = self.script(received)
        if isinstance(say, str):
            say = Say(say)
        if say.input_tokens is None:
            say = replace(say, input_tokens=size)
        if context.may_be_continued:
            # Instructions and tools are sent anew with each turn, so only the items are held.
            items = sum(entry.tokens for entry in measure.entries if entry.item is not None)
            with self._lock:
                self._stored_sizes[f"resp_{say.id}"] = held + items + say.output_tokens
        content_type = "text/event-stream" if context.stream and say.status == 200 else "application/json"
        return say.status, content_type, render(context.api, say, context.stream, context.model)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, upstream: ScriptedUpstream) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, content_type, chunks = self.server.upstream.answer(self.path, headers, raw)
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in [*chunks, b""]:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # a client may leave in the middle of a stream

    def log_message(self, format: str, *args: Any) -> None:
        """Stays silent."""
