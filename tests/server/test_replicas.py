"""Real proxies on a real PostgreSQL, with no pause between turns."""

import json
import re
import threading
import time
from contextlib import ExitStack, contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from typer.testing import CliRunner

from rotgauge import server
from rotgauge.cli.application import app
from rotgauge.model.context import Api
from rotgauge.proxy import peers
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.scripted.replies import ToolCall
from rotgauge.settings import Settings
from rotgauge.store import Store, sharing
from tests.builders import PATHS, Dialogue, filler, png
from tests.postgres import PASSWORD
from tests.proxy.harness import PATIENCE
from tests.store.waiting import eventually

SUMMARY = "The user is checking the spring orders for late shipments. Four batches are read, and none was late so far."


def fetch(url, body=None, headers=None):
    request = Request(url, body, {"content-type": "application/json"} | (headers or {}))
    with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
        return response.read().decode()


class Fleet:
    def __init__(self, upstream, replicas, reports):
        self.upstream, self.replicas, self._reports, self._sent = upstream, replicas, reports, 0

    def send(self, dialogue, reply, **headers):
        say = Say(reply) if isinstance(reply, str) else reply
        self.upstream.script = lambda _: say
        replica = self.replicas[self._sent % len(self.replicas)]
        self._sent += 1
        fetch(replica.url + PATHS[dialogue.api], dialogue.encode(), headers)
        dialogue.assistant(say)

    @property
    def records(self):
        for replica in self.replicas:
            replica.drain()
        return sorted((report.record for report in self._reports), key=lambda record: record.time)

    def metric(self, name):
        self.records  # noqa: B018
        text = "".join(fetch(replica.url + "/metrics") for replica in self.replicas)
        return sum(map(float, re.findall(rf"^{name}{{.*}} (\S+)$", text, re.MULTILINE)))


@contextmanager
def fleet(count, log=False, **chosen):
    with ExitStack() as parts:
        upstream, reports = parts.enter_context(ScriptedUpstream()), []
        settings = Settings(port=0, upstream=upstream.url, **{"peer_wait": 60} | chosen)
        replicas = [parts.enter_context(server.running(settings, reports.append, log)) for _ in range(count)]
        yield Fleet(upstream, replicas, reports)


def wrong_slice(api, turns):
    dialogue = Dialogue(api, "You review slides. Never use emoji.")
    for number in range(1, turns + 1):
        dialogue.user(f"Here is slide {number} of the deck for the board.", [png(number)] if number <= 3 else [])
        reply = f"Slide {number} looks well made to me{' 🎉' * (number % 4 == 0)}."
        yield dialogue, reply, {"x-rotgauge-images-total": str(number)}


def compacting(api):
    system = "You check orders for a shop."
    dialogue = Dialogue(api, system, tools=["orders"]).user("Find the late spring orders. Never use bullet points.")
    for number in range(4):
        call = ToolCall("orders", {"batch": number})
        yield dialogue, Say(calls=(call,)), {}
        dialogue.result(call.id, filler(3000, number))
    yield dialogue.user("Write a summary of the conversation so far."), SUMMARY, {}
    dialogue = Dialogue(api, system, tools=["orders"]).user(f"Summary of the conversation so far: {SUMMARY}")
    for number in range(3):
        yield dialogue, f"- Batch {number + 5} has no late order.\n- Nothing else stands out.", {}
        dialogue.user(f"Go on with batch {number + 6}.")


def test_two_replicas_say_what_one_process_says(api, postgres_url, tmp_path):
    def run(count, **place):
        with fleet(count, remedy=["trim", "ledger"], **place) as proxies:
            for traffic in (wrong_slice(api, 9), compacting(api)):
                for dialogue, reply, headers in traffic:
                    proxies.send(dialogue, reply, **headers)
            records = proxies.records
            handles = [re.findall(r"rg_[0-9a-f]{32}", sent.raw.decode()) for sent in proxies.upstream.received]
            # Each store has its own secret, so a handle is compared by what it gives back.
            texts = {
                h: [fetch(f"{r.url}/rotgauge/api/handles/{h}") for r in proxies.replicas] for h in set().union(*handles)
            }
            assert sorted(texts.values()) == sorted([filler(3000, number)] * count for number in range(4))
            assert proxies.metric("rotgauge_internal_errors_total") == 0
            return {
                "conversations": len({record.conversation for record in records}),
                "turns": [(record.turn, record.partial, record.truncations) for record in records],
                "findings": [[(f.code, f.severity, f.new, f.since) for f in record.findings] for record in records],
                "handles": [[texts[handle][0] for handle in sent] for sent in handles],
                "truncations": proxies.metric("rotgauge_truncations_total"),
            }

    alone = run(1, data_dir=tmp_path)
    codes = {code for findings in alone["findings"] for code, *_ in findings}
    assert codes >= {"newest-image-dropped", "history-compacted", "rule-broken"}
    assert (alone["conversations"], alone["truncations"]) == (2, sum(len(turn[2]) for turn in alone["turns"]))
    assert run(2, store=postgres_url) == alone


@pytest.fixture
def jam(stall):
    """Holds the engine that gets the first turn until it is set."""
    engines = {}

    def is_first(engine, call):
        if b"slide 2 " not in call.body:
            engines.setdefault("first", engine)
        return engines.get("first") is engine

    return stall(is_first)


@pytest.fixture(params=["postgres", "sqlite"])
def place(request, tmp_path):
    if request.param == "sqlite":
        return {"data_dir": tmp_path, "workers": 2}
    return {"store": request.getfixturevalue("postgres_url")}


def send_behind_a_report(proxies, place, turns):
    """The first replica is stuck on turn 1, and has said so in the store before the second gets turn 2."""
    with Store(Settings(**place)) as store:
        for dialogue, reply, headers in wrong_slice(Api.CHAT, turns):
            proxies.send(dialogue, reply, **headers)
            eventually(lambda: store.shared.backlogs("", 0))


def test_a_replica_waits_for_as_long_as_another_reports_being_behind(place, jam, monkeypatch):
    reviews, review = threading.Semaphore(0), peers.Peers._review
    monkeypatch.setattr(peers.Peers, "_review", lambda self: (review(self), reviews.release()))
    with fleet(2, peer_wait=0, **place) as proxies:
        send_behind_a_report(proxies, place, 2)
        assert all(reviews.acquire(timeout=PATIENCE) for _ in range(3))
        jam.set()
        assert [(record.turn, record.unlinked) for record in proxies.records] == [(1, False), (2, False)]


def test_replicas_under_a_backlog_count_as_one_process_does(place, jam):
    with fleet(2, **place) as proxies:
        for dialogue, reply, headers in wrong_slice(Api.CHAT, 9):
            proxies.send(dialogue, reply, **headers)
        jam.set()
        records = proxies.records
        assert [(record.turn, len(record.truncations)) for record in records] == [(n, n > 3) for n in range(1, 10)]
        assert len({record.conversation for record in records}) == 1
        assert proxies.metric("rotgauge_incomplete_turns_total") == 0


def test_a_turn_that_waited_in_vain_is_counted(place, jam, monkeypatch):
    monkeypatch.setattr(peers, "LONGEST_WAIT_SECONDS", 0)
    with fleet(2, peer_wait=0, **place) as proxies:
        send_behind_a_report(proxies, place, 2)
        proxies.replicas[1].drain()
        jam.set()
        assert [record.unlinked for record in proxies.records] == [False, True]
        assert proxies.metric("rotgauge_incomplete_turns_total") == 1


def test_traffic_flows_while_the_database_is_away(postgres_server, postgres_url, monkeypatch, capfd):
    monkeypatch.setattr(sharing, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(sharing, "_PAUSE_PER_SECOND_LOST", 0)
    traffic = wrong_slice(next(iter(PATHS)), 10)

    def send(count):
        for _ in range(count):
            dialogue, reply, headers = next(traffic)
            proxies.send(dialogue, reply, **headers)
            proxies.records  # noqa: B018
        return proxies.records[-count:]

    with fleet(2, log=True, store=postgres_url, peer_wait=0) as proxies:
        (owner,) = {record.conversation for record in send(2)}
        with postgres_server.away():
            blind = send(4)
            assert [(record.turn, record.unlinked) for record in blind] == [(turn, True) for turn in (3, 4, 5, 6)]
            assert proxies.metric("rotgauge_internal_errors_total") > 0
            assert all(json.loads(fetch(r.url + "/readyz"))["status"] == "ready" for r in proxies.replicas)
        after = send(4)
        assert [(record.partial, len(record.truncations)) for record in after[2:]] == [(False, 1)] * 2
        assert {record.conversation for record in proxies.records} == {owner}
        assert [record.truncations for record in proxies.records] == [()] * 3 + [("newest_image",)] * 7
        for _ in range(200):
            if (stored := postgres_server.run("SELECT count(*) FROM turns", postgres_url)) == [(10,)]:
                break
            time.sleep(0.05)
        assert stored == [(10,)]
    output = "".join(capfd.readouterr())
    assert "store" in output
    assert PASSWORD not in output


def test_a_cut_counts_once_while_the_database_is_away(postgres_server, postgres_url):
    dialogue = Dialogue(system="You fix bugs.", tools=["run"]).user("Find the bug in the parser.")
    with fleet(2, store=postgres_url, peer_wait=0) as proxies, postgres_server.away():
        for number in range(9):
            call = ToolCall("run", {"step": number})
            proxies.send(dialogue, Say(calls=(call,)))
            dialogue.result(call.id, f"Step {number}\n\n... [120 lines truncated] ...\n\nDone")
        assert [record.truncations for record in proxies.records] == [()] + [("tool_output",)] * 8
        assert proxies.metric("rotgauge_incomplete_turns_total") == 8


def test_pages_and_commands_read_postgres_and_never_show_the_password(postgres_url):
    with fleet(1, store=postgres_url, peer_wait=0, remedy=["trim"]) as proxies:
        proxies.send(Dialogue().user("List the orders. Never use emoji.").tool("orders", filler(3000)), "Done.")
        handle = re.search(r"rg_[0-9a-f]{32}", proxies.upstream.received[0].raw.decode())[0]
        (record,) = proxies.records
        for path in (
            "",
            "api/conversations",
            f"conversations/{record.conversation}",
            f"turns/{record.id}",
            "adherence",
        ):
            page = fetch(f"{proxies.replicas[0].url}/rotgauge/{path}")
            assert "gpt-4o" in page
            assert PASSWORD not in page
        upstream = ["--upstream", proxies.upstream.url]
        for command, expected in [
            (["fetch", handle], "shipped"),
            (["fetch", "rg_" + "0" * 32], "postgresql://127.0.0.1:"),
            (["handoff", record.conversation], "emoji"),
            (["handoff", "c_0"], "postgresql://127.0.0.1:"),
            (["explain", "t_0", *upstream], "postgresql://127.0.0.1:"),
            (["doctor", *upstream], "postgresql://127.0.0.1:"),
        ]:
            output = CliRunner().invoke(app, [*command, "--store", postgres_url], catch_exceptions=False).output
            assert expected in output
            assert PASSWORD not in output
