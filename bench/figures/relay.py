"""Sends every recorded exchange through the real proxy, and compares the bytes at both ends."""

import http.client
import json
import random
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.corpus import Corpus, Figure, at_least, at_most
from rotgauge import server
from rotgauge.settings import Settings

STYLES = [
    {},
    {"separators": (",", ":")},
    {"indent": 2, "ensure_ascii": False},
    {"indent": "\t"},
    {"separators": (" ,\r\n", " : "), "ensure_ascii": False},
]


class Replayer(BaseHTTPRequestHandler):
    """Answers with the server's current recording, cut into chunks at random bytes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.server.received = (self.path, self.rfile.read(int(self.headers["content-length"])))
        exchange = self.server.exchange
        self.send_response(int(exchange["status"]))
        self.send_header("content-type", exchange["content_type"] or "application/json")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        rest, cuts = exchange["response_text"].encode(), random.Random(exchange["id"])
        while True:
            size = cuts.choice((1, 7, 200, 5000))
            chunk, rest = rest[:size], rest[size:]
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if not chunk:
                return

    def log_message(self, *_: object) -> None:
        """Stays silent."""


def measure(corpus: Corpus) -> Iterator[Figure]:
    exchanges, reports = corpus.lines("exchanges"), []
    requests = replies = 0
    with ThreadingHTTPServer(("127.0.0.1", 0), Replayer) as upstream, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        settings = Settings(port=0, upstream=f"http://127.0.0.1:{upstream.server_port}", data_dir=Path(folder))
        with (
            server.running(settings, reports.append, log=False) as proxy,
            closing(http.client.HTTPConnection(proxy.url.removeprefix("http://"), timeout=60)) as client,
        ):
            for number, exchange in enumerate(exchanges):
                upstream.exchange, upstream.received = exchange, None
                text = json.dumps(exchange["request"], **STYLES[number % len(STYLES)])
                body = (" " * (number % 2) + text + "\n" * (number % 3)).encode()
                client.request("POST", exchange["path"], body, {"content-type": "application/json"})
                response = client.getresponse()
                recorded = (int(exchange["status"]), exchange["response_text"].encode())
                replies += (response.status, response.read()) == recorded
                requests += upstream.received == (exchange["path"], body)
            proxy.drain()
            client.request("GET", "/metrics")
            metrics = client.getresponse().read().decode()
        upstream.shutdown()

    errors = sum(map(float, re.findall(r"^rotgauge_internal_errors_total\S* (\S+)", metrics, re.MULTILINE)))
    yield at_least("requests that reached the upstream byte for byte", requests, len(exchanges), "d")
    yield at_least("replies that reached the client byte for byte", replies, len(exchanges), "d")
    yield at_least("exchanges with a turn record", len({report.record.id for report in reports}), len(exchanges), "d")
    yield at_most("internal errors", errors, 0, ".0f")
