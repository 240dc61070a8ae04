import gzip
import json
import threading

import pytest

from rotgauge.engine import Engine
from rotgauge.proxy import analysis, backlog, relay
from rotgauge.store import Store
from rotgauge.telemetry import Metrics
from tests.builders import Dialogue, filler
from tests.proxy.harness import BODY, CHAT, PATIENCE, reply

REMIND = {"remedy": ["remind"], "remind_when": "always", "reminder": "Be brief."}
LARGE = BODY.ljust(analysis.LARGE_BODY_BYTES + 1)


def test_traffic_does_not_wait_for_a_slow_analysis(start, stall):
    proxy, release = start(), stall()
    response = proxy.send()
    assert (response.headers["x-rotgauge-findings"], response.headers["x-rotgauge-conversation"]) == ("pending", None)
    release.set()
    assert [record.id for record in proxy.records()] == [response.headers["x-rotgauge-turn"]]


def test_a_large_read_does_not_hold_up_small_turns(start, stall, monkeypatch):
    proxy, release = start(), stall(lambda _, call: call.body == LARGE)
    proxy.send(body=LARGE)
    monkeypatch.setattr(relay, "HEADER_WAIT_SECONDS", PATIENCE)
    assert proxy.send(f"/agents/other{CHAT}").headers["x-rotgauge-findings"] == ""
    release.set()
    assert [record.agent for record in proxy.records()] == ["other", "default"]


def test_a_long_turn_is_read_aside_only_if_much_of_it_is_new(start, monkeypatch):
    threads, read = [], Engine.read
    monkeypatch.setattr(
        Engine, "read", lambda self, call: (threads.append(threading.current_thread().name), read(self, call))[1]
    )
    proxy, dialogue = start(), Dialogue().user("Go.").tool("orders", filler(60_000)).tool("orders", "none")
    for tokens in (0, 100, 60_000):
        proxy.send(body=dialogue.tool("orders", filler(tokens, seed=1)).encode())
        proxy.drain()
    assert [name == "rotgauge-analysis" for name in threads] == [False, True, False]


def test_the_next_turn_begins_after_a_slow_turn_has_finished(start, stall):
    proxy, release = start(), stall(lambda _, call: call.body == LARGE)
    proxy.send(body=LARGE)
    proxy.send(body=Dialogue(model="gpt-4o").user("Hello").assistant("Hi there").user("And?").encode())
    release.set()
    first, second = proxy.records()
    assert (first.turn, second.turn, second.conversation) == (1, 2, first.conversation)


@pytest.mark.parametrize(("size", "steps"), [(100, 4), (100_000, 4096)], ids=["steps", "bytes"])
def test_analysis_is_shed_and_counted_past_its_bounds(start, stall, monkeypatch, size, steps):
    monkeypatch.setattr(backlog, "MAX_STEPS", steps)
    proxy, release = start(max_inflight_bytes=1_600_000), stall()
    responses = [proxy.send(body=BODY.ljust(size)) for _ in range(5)]
    release.set()
    assert [response.status for response in responses] == [200] * 5
    assert [record.id for record in proxy.records()] == [r.headers["x-rotgauge-turn"] for r in responses[:2]]
    assert (
        proxy.count("internal_errors_total", stage="shed") == proxy.count("incomplete_turns_total", reason="shed") == 3
    )
    assert proxy.count("requests_total", model="gpt-4o") == 5
    assert proxy.send().headers["x-rotgauge-turn"] == proxy.records()[2].id


def test_a_reply_over_the_limit_is_relayed_whole(start):
    proxy = start(max_body_bytes=1000)
    for size in (1000, 1001):
        proxy.upstream.answer = lambda peer, size=size: peer.whole(reply()[0].ljust(size))
        assert len(proxy.send().body) == size
    assert [record.tokens.reported for record in proxy.records()] == [9, None]
    assert proxy.count("internal_errors_total", stage="shed") == 1


@pytest.mark.parametrize(
    ("part", "method", "stage"),
    [
        (Engine, "read", "read"),
        (Engine, "begin", "begin"),
        (Engine, "finish", "finish"),
        (Engine, "treats", "remedies"),
        (Store, "save", "store"),
        (Metrics, "turn", "metrics"),
    ],
)
def test_a_fault_is_counted_and_traffic_goes_on(start, monkeypatch, part, method, stage):
    monkeypatch.setattr(part, method, lambda *_: 1 / 0)
    proxy = start(**REMIND)
    assert [proxy.send().status for _ in range(2)] == [200, 200]
    assert (proxy.count("internal_errors_total", stage=stage), proxy.count("requests_total")) == (2, 2)


def test_a_remedy_edits_the_body_which_then_goes_uncompressed(start):
    proxy = start(**REMIND)
    response = proxy.send(body=gzip.compress(BODY), headers={"content-encoding": "gzip"})
    (seen,) = proxy.upstream.seen
    assert "Be brief." in str(json.loads(seen.body)["messages"][-1])
    assert (seen.headers["content-encoding"], response.headers["x-rotgauge-remedies"]) == (None, "remind")


def test_a_remedy_that_comes_too_late_is_recorded_as_skipped(start, stall, monkeypatch):
    monkeypatch.setattr(relay, "QUEUE_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(relay, "OWN_WORK_WAIT_SECONDS", 0.01)
    proxy, release = start(**REMIND), stall()
    assert proxy.send().status == 200
    release.set()
    assert (proxy.upstream.seen[0].body, proxy.records()[0].remedies[0].outcome) == (BODY, "skipped")
