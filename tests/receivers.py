"""A loopback server that takes what rotgauge posts: a chat's webhook, or an OpenTelemetry collector."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import NamedTuple

PATIENCE = 90
"""Seconds to wait for something that must happen. It only keeps a failure from hanging."""


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes


class Receiver:
    """It answers with each of `statuses` and then with 200, and holds its answers while `gate` is clear."""

    def __init__(self):
        self.url = ""
        self.statuses = []
        self.gate = threading.Event()
        self.gate.set()
        self.posts = SimpleQueue()

    def next(self):
        return self.posts.get(timeout=PATIENCE)

    def rest(self):
        return [self.posts.get() for _ in range(self.posts.qsize())]


@contextmanager
def receiving():
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            status = receiver.statuses.pop(0) if receiver.statuses else 200
            receiver.posts.put(Post(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
            receiver.gate.wait()
            with suppress(OSError):  # the sender has given up
                self.send_response_only(status)
                self.send_header("content-length", "0")
                self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = False  # so that closing waits for them
        receiver.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield receiver
        finally:
            receiver.gate.set()
            server.shutdown()


def join_threads(prefix):
    """Waits for the threads that a stop left behind on purpose."""
    for thread in threading.enumerate():
        if thread.name.startswith(prefix):
            thread.join(PATIENCE)
