"""A proxy in front of an upstream that writes exactly the bytes that a test gives it."""

import http.client
import json
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from rotgauge import server
from rotgauge.model.context import Api
from rotgauge.scripted import Say, render
from rotgauge.settings import Settings

PATIENCE = 20
"""Seconds after which a test gives up. No passing test waits this long."""
CHAT = "/v1/chat/completions"
BODY = b'{"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}'
SSE = ("content-type", "text/event-stream")


def reply(api=Api.CHAT, stream=False, say=None):
    return render(api, say or Say("Hi there", input_tokens=9), stream, "gpt-4o")


class Peer(socketserver.StreamRequestHandler):
    """The upstream's end of a connection, with the request that is being answered."""

    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            while line := self.rfile.readline():
                self.method, self.target, _ = line.decode().split()
                self.headers = http.client.parse_headers(self.rfile)
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                self.server.seen.append(Seen(self.method, self.target, self.headers, self.body, self.client_address))
                if self.server.answer(self) == "die":
                    return

    def head(self, status=200, *headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers)
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode())

    def whole(self, body, status=200, *headers):
        self.head(status, ("content-length", len(body)), *headers)
        self.wfile.write(body)

    def stream(self, *chunks, status=200, headers=()):
        self.head(status, SSE, ("transfer-encoding", "chunked"), *headers)
        self.chunks(*chunks)

    def chunks(self, *chunks):
        """An empty one ends the stream."""
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def wait_for_close(self):
        with suppress(ConnectionError):
            self.rfile.read()


@dataclass
class Seen:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes
    address: tuple


def answer_ok(peer):
    peer.whole(b"".join(reply()), 200, ("content-type", "application/json"))


class RawUpstream(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 2048

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Peer)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.answer = answer_ok
        self.seen = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@contextmanager
def refusing_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class Proxy:
    def __init__(self, served, upstream, reports):
        self.url, self.drain = served.url, served.drain
        self.address = ("127.0.0.1", urlsplit(served.url).port)
        self.upstream = upstream
        self.reports = reports

    @contextmanager
    def open(self, path=CHAT, body=BODY, headers=None, method="POST"):
        """Sends the request with no headers of the client's own, and yields the connection."""
        with closing(http.client.HTTPConnection(*self.address, timeout=PATIENCE)) as connection:
            connection.putrequest(method, path, skip_accept_encoding=True)
            for name, value in (({"content-length": len(body)} if body else {}) | (headers or {})).items():
                connection.putheader(name, value)
            connection.endheaders(body)
            yield connection

    def send(self, path=CHAT, body=BODY, headers=None, method="POST"):
        with self.open(path, body, headers, method) as connection:
            response = connection.getresponse()
            response.body = response.read()
            return response

    def get(self, path, headers=None):
        return self.send(path, b"", headers, "GET")

    def records(self):
        self.drain()
        return [report.record for report in self.reports]

    def count(self, metric, **labels):
        self.drain()
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples if sample.name == f"rotgauge_{metric}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextmanager
def proxied(folder, tls=None, **settings):
    """`{}` in an upstream's URL stands for the raw upstream's."""
    reports = []
    with RawUpstream(tls) as upstream:
        settings["upstream"] = settings.get("upstream", "{}").format(upstream.url)
        with server.running(Settings(port=0, data_dir=folder, **settings), reports.append) as served:
            yield Proxy(served, upstream, reports)


def error_of(response):
    return json.loads(response.body)["error"]["message"]
