import json
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from rotgauge import server
from rotgauge.server.serving import url_of
from rotgauge.settings import Settings
from tests.proxy.harness import PATIENCE, Proxy, RawUpstream, proxied, refusing_url, reply
from tests.server.test_workers import until


def test_its_own_routes_are_not_relayed(tmp_path):
    with proxied(tmp_path) as proxy:
        assert f"{proxy.url}/v1" in proxy.get("/").body.decode()
        assert proxy.get("/healthz").status == 200
        assert json.loads(proxy.get("/readyz").body) == {"status": "ready", "store": "ok"}
        assert proxy.get("/metrics").headers["content-type"].startswith("text/plain")
        assert (proxy.get("/rotgauge/nothing").status, proxy.get("/favicon.ico").status) == (404, 204)
        assert proxy.upstream.seen == []


def test_relaying_needs_neither_fastapi_nor_the_pages_and_leaves_the_collector_on():
    code = "import gc, sys, rotgauge.server; print(gc.isenabled(), gc.get_freeze_count(), *sys.modules)"
    collecting, frozen, *modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert (collecting, frozen, "rotgauge.proxy" in modules) == ("True", "0", True)
    assert not {"fastapi", "httpx", "jinja2", "rotgauge.web.pages"} & set(modules)


def test_a_page_that_comes_before_the_warming_is_served(tmp_path, monkeypatch):
    monkeypatch.setattr(server.App, "warm_pages", lambda _: None)
    with proxied(tmp_path) as proxy:
        assert (proxy.get("/").status, proxy.get("/rotgauge/api/conversations").status) == (200, 200)


@pytest.mark.parametrize("delay", [0, 3600])
def test_the_pages_warm_on_a_thread_unless_it_stops_first(tmp_path, monkeypatch, delay):
    warmed = threading.Event()
    monkeypatch.setattr("rotgauge.web.pages.warm", warmed.set)
    monkeypatch.setattr("rotgauge.server.app.PAGES_AFTER_SECONDS", delay)
    with closing(server.build_app(Settings(upstream="http://127.0.0.1:1", data_dir=tmp_path))) as app:
        app.warm_pages_later()
        assert delay or warmed.wait(PATIENCE)
    assert warmed.is_set() == (delay == 0)


def test_a_port_in_use_is_named(tmp_path):
    with RawUpstream() as other:
        port = other.server_address[1]
        with pytest.raises(server.ServeError, match=f"Port {port} on 127.0.0.1 is already in use.*--port"):
            server.serve(Settings(port=port, upstream=other.url, data_dir=tmp_path))


def test_the_proxy_cannot_be_its_own_upstream(tmp_path):
    with refusing_url() as url:
        port = int(url.rpartition(":")[2])
    settings = Settings(port=port, upstream=f"http://localhost:{port}/v1", data_dir=tmp_path)
    with pytest.raises(server.ServeError, match="is rotgauge itself"), server.running(settings):
        pass


def test_sigterm_lets_a_stream_finish_and_stores_its_turn(tmp_path):
    first, *rest = reply(stream=True)
    stopping = threading.Event()

    def answer(peer):
        peer.stream(first)
        stopping.wait(PATIENCE)
        peer.chunks(*rest, b"")

    code = (
        "import sys; from rotgauge import server, settings;"
        "server.serve(settings.Settings(port=0, upstream=sys.argv[1], data_dir=sys.argv[2]))"
    )
    with (
        RawUpstream() as upstream,
        subprocess.Popen([sys.executable, "-c", code, upstream.url, tmp_path], stderr=subprocess.PIPE) as process,
    ):
        try:
            upstream.answer = answer
            url = re.search(r"http://[\d.]+:\d+", process.stderr.readline().decode())[0]
            proxy = Proxy(SimpleNamespace(url=url, drain=None), upstream, [])
            with socket.create_connection(proxy.address, PATIENCE) as idle, proxy.open() as connection:
                response = connection.getresponse()
                process.send_signal(signal.SIGTERM)
                until(lambda: proxy.get("/readyz").status == 503)
                refused = proxy.send()
                assert (refused.status, refused.headers["retry-after"]) == (503, "1")
                stopping.set()
                assert response.read() == b"".join([first, *rest])
                assert idle.recv(1) == b""
            assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")
        finally:
            process.kill()
    with proxied(tmp_path) as proxy:
        assert json.loads(proxy.get(f"/rotgauge/api/turns/{response.headers['x-rotgauge-turn']}").body)["status"] == 200


def test_a_wildcard_address_is_shown_as_loopback():
    listener = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 1))
    listener6 = SimpleNamespace(getsockname=lambda: ("::", 1, 0, 0))
    assert [url_of(listener), url_of(listener6)] == ["http://127.0.0.1:1", "http://[::1]:1"]
