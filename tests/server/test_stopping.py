"""What happens between the signal to stop and the exit."""

import threading
from contextlib import ExitStack, contextmanager

from rotgauge.scripted import Say
from rotgauge.server import http_server
from rotgauge.server.app import App
from rotgauge.server.scrapes import Scrapes
from tests.proxy.harness import PATIENCE, proxied, reply
from tests.store.waiting import eventually

PROMETHEUS = {"x-prometheus-scrape-timeout-seconds": "10"}


@contextmanager
def stoppable(folder):
    """Yields a proxy, and a thread that stops it."""
    with ExitStack() as running:
        proxy = running.enter_context(proxied(folder))
        stopper = threading.Thread(target=running.pop_all().close)
    try:
        yield proxy, stopper
    finally:
        if not stopper.ident:
            stopper.start()
        stopper.join()


def test_a_turn_that_ends_during_the_stop_is_scraped(tmp_path, monkeypatch):
    release, counted, count = threading.Event(), threading.Event(), App.count_last_turns
    monkeypatch.setattr(App, "count_last_turns", lambda app: (count(app), counted.set()))
    monkeypatch.setattr(http_server, "LAST_SCRAPE_SECONDS", 10 * PATIENCE)
    first, *rest = reply(stream=True, say=Say("Hi th", cut_off=True))
    with stoppable(tmp_path) as (proxy, stopper):
        proxy.upstream.answer = lambda peer: (peer.stream(first), release.wait(PATIENCE), peer.chunks(*rest, b""))
        with proxy.open() as connection, connection.getresponse() as response:
            stopper.start()
            eventually(lambda: proxy.get("/readyz").status == 503)
            assert b'kind="reply"' not in proxy.get("/metrics", PROMETHEUS).body
            release.set()
            response.read()
        assert counted.wait(PATIENCE)
        assert b'kind="reply",model="gpt-4o",source="proxy"} 1.0' in proxy.get("/metrics", PROMETHEUS).body
        stopper.join(PATIENCE)
        assert not stopper.is_alive()


def test_only_a_scraper_is_waited_for_and_any_worker_may_serve_it(tmp_path):
    one, other = Scrapes(tmp_path), Scrapes(tmp_path)
    one.note({"user-agent": "curl"})
    assert not other.is_due(float("inf"))
    one.note(PROMETHEUS)
    assert (other.is_due(float("inf")), other.is_due(0)) == (True, False)


def test_a_half_sent_upload_does_not_hold_up_the_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(http_server, "LAST_REQUEST_SECONDS", 0.01)
    with stoppable(tmp_path) as (proxy, stopper), proxy.open(body=b"{", headers={"content-length": 100_000}):
        eventually(lambda: proxy.count("inflight_bytes", holder="relay"))
        stopper.start()
        stopper.join(PATIENCE)
        assert not stopper.is_alive()
