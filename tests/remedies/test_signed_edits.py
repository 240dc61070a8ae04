"""`signed_edits = "keep"`, through the real proxy, against a provider that checks every signature."""

import json
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise

import pytest

from rotgauge import server
from rotgauge.model.context import Api
from rotgauge.model.record import Remedy
from rotgauge.proxy import backlog, signed_edits
from rotgauge.remedies.remind import HEADING
from rotgauge.remedies.signed import FEWEST_REPLIES
from rotgauge.scripted import ScriptedUpstream
from rotgauge.server import ServeError
from rotgauge.settings import Settings
from rotgauge.store import Store, originals, sent_versions, sharing
from tests.builders import PATHS, Dialogue, filler, found
from tests.proxy.harness import Proxy, RawUpstream
from tests.remedies.test_long_runs import Run, images_of, output_of
from tests.strict.agent import COMPACTS_AT, DECLARED, TURNS, USER_RULE, Agent
from tests.strict.provider import BACKENDS, Provider, backend

SIGNING = [kind for kind in BACKENDS if kind.binds]
CLAUDE = backend("messages_claude-opus-5-5_explicit")
LABEL = {"x-rotgauge-conversation": "orders"}
KEEP = {"remedy": set(Remedy), "signed_edits": "keep", "max_images": 6, "image_batch": 4, "rules": DECLARED}


class Rig:
    """One agent's run, through whichever proxy a test starts."""

    def __init__(self, kind, upstream, folder):
        self.run, self.upstream, self.folder, self.reports = Run(Agent(kind), Provider(kind)), upstream, folder, []
        self.turn_ids = {}
        upstream.answer = self._answer

    def _answer(self, peer):
        status, reply = (200, {}) if "count_tokens" in peer.target else self.run.answer(peer.body)
        peer.whole(json.dumps(reply).encode(), status, ("content-type", "application/json"))

    @contextmanager
    def proxy(self, **settings):
        chosen = Settings(**{"port": 0, "data_dir": self.folder, "upstream": self.upstream.url} | KEEP | settings)
        with server.running(chosen, self.reports.append, log=False) as served:
            yield Proxy(served, self.upstream, self.reports)
            served.drain()
        self.run.records |= {self.turn_ids[report.record.id]: report.record for report in self.reports}

    def until(self, last, *proxies):
        """The proxies take the turns in rotation."""
        for turn in range(len(self.run.sent) + 1, last + 1):

            def send(body, turn=turn):
                response = proxies[turn % len(proxies)].send(PATHS[self.run.agent.kind.api], body, LABEL)
                self.turn_ids[response.headers["x-rotgauge-turn"]] = turn
                return response.status, json.loads(response.body)

            self.run.take(turn, send)
            assert self.run.refusal is None

    def thoughts(self, turn):
        return [int(b.text.split("Thought ")[1].split(".")[0]) for b in self.run.blocks(turn) if b.kind == "thinking"]

    def extends(self, turn):
        """Whether the model read all of the request before, unchanged, at the start of this one."""
        before, now = (
            [(b.role, b.text) for b in self.run.blocks(own) if b.kind != "schema"] for own in (turn - 1, turn)
        )
        return now[: len(before)] == before

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "rotgauge.db", isolation_level=None)) as database:
            return database.execute(statement).fetchall()


@pytest.fixture
def rig(request, tmp_path, monkeypatch):
    # A proxy leaves a failed store alone for some seconds, and a test's turns come faster than that.
    for module in (sent_versions, originals, sharing):
        monkeypatch.setattr(module, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(sharing, "_PAUSE_PER_SECOND_LOST", 0)
    with RawUpstream() as upstream:
        yield Rig(getattr(request, "param", CLAUDE), upstream, tmp_path)


@pytest.mark.parametrize("rig", SIGNING, ids=lambda kind: kind.name, indirect=True)
def test_forty_turns_across_a_restart_two_replicas_a_failing_store_and_a_compaction(rig, postgres_server):
    store = postgres_server.new_store()
    with rig.proxy(store=store) as only:
        rig.until(10, only)
    with ExitStack() as stack:
        replicas = [stack.enter_context(rig.proxy(store=store)) for _ in range(2)]
        rig.until(19, *replicas)
        postgres_server.stop()
        try:
            rig.until(23, *replicas)
        finally:
            postgres_server.start()
        rig.until(TURNS, *replicas)

    run, untreated = rig.run, Run(Agent(rig.run.agent.kind), Provider(rig.run.agent.kind))
    for turn in range(1, TURNS + 1):
        untreated.take(turn, untreated.answer)
    assert run.provider.cached_share >= 0.9 * untreated.provider.cached_share > 0.7
    editing = set(Remedy) - {Remedy.ENFORCE_FORMAT}
    assert {remedy for remedy in editing if run.turns(remedy)} == editing
    assert run.records[21].signed_edits.reason == signed_edits.STORE_FAILED
    assert max(len(images_of(run.blocks(turn))) for turn in run.received) == KEEP["max_images"]
    assert "rejected" in output_of(run.blocks(19), "call_2_0")
    assert "rotgauge fetch" in output_of(run.blocks(19), "call_5_0")
    assert rig.thoughts(19) == list(range(1, 19))
    assert rig.thoughts(TURNS) == list(range(COMPACTS_AT, TURNS))
    assert USER_RULE in "".join(block.text for block in run.blocks(TURNS))


def test_edits_come_back_byte_for_byte_and_reminders_are_few(rig):
    with rig.proxy(remind_when="always") as proxy:
        rig.until(20, proxy)
    assert all(rig.extends(turn) for turn in range(2, 21))
    given = rig.run.turns(Remedy.REMIND)
    assert (given[0], len(given) > 2) == (1, True)
    assert all(later - earlier >= FEWEST_REPLIES for earlier, later in pairwise(given))
    notes = [[m for m in json.loads(rig.run.received[t])["messages"] if m["role"] == "system"] for t in (given[-1], 20)]
    assert (notes[0], len(notes[0]), HEADING in notes[0][0]["content"]) == (notes[1], len(given), True)
    assert rig.run.records[20].signed_edits.restored > len(given)


def test_a_restored_trim_is_not_taken_for_a_truncation_upstream(tmp_path):
    dialogue = Dialogue(Api.MESSAGES, model=CLAUDE.model).user("List the orders.").tool("orders", filler(20_000))
    reports = []
    with ScriptedUpstream() as upstream:
        settings = Settings(port=0, data_dir=tmp_path, upstream=upstream.url, remedy=["trim"], signed_edits="keep")
        with server.running(settings, reports.append, log=False) as served:
            proxy = Proxy(served, upstream, reports)
            proxy.send("/v1/messages", dialogue.encode())
            proxy.send("/v1/messages", dialogue.assistant("OK").user("And now?").encode())
            _, second = proxy.records()
    assert (second.remedies, second.tokens.reported < second.tokens.estimated / 5) == ((), True)
    assert "upstream-truncated" not in found(second)


def test_the_ledger_is_restated_once(rig):
    with rig.proxy(remedy=["ledger"]) as proxy:
        rig.until(COMPACTS_AT + 4, proxy)
    assert rig.run.turns(Remedy.LEDGER) == [COMPACTS_AT]
    assert rig.run.received[COMPACTS_AT + 4].count(b"never use the word") == 1


@pytest.mark.parametrize(
    "changed",
    [{"signed_edits": "skip"}, {"remedy": []}, {"holdout": 1}, {"trim_tokens": 300, "reminder": "Be brief."}],
    ids=lambda changed: next(iter(changed)),
)
def test_a_changed_setting_leaves_the_earlier_edits_in_place(rig, changed):
    with rig.proxy() as proxy:
        rig.until(8, proxy)
    with rig.proxy(**changed) as proxy:
        rig.until(14, proxy)
    assert all(rig.extends(turn) for turn in range(2, 15))
    assert rig.thoughts(14) == list(range(1, 14))


def test_edits_are_restored_when_the_analysis_is_overloaded(rig, monkeypatch):
    with rig.proxy() as proxy:
        rig.until(8, proxy)
        with monkeypatch.context() as patch:
            patch.setattr(backlog.Backlog, "admits", lambda *_: False)
            rig.until(11, proxy)
        rig.until(14, proxy)
    assert sorted(set(rig.run.sent) - set(rig.run.records)) == [9, 10, 11]
    assert all(rig.extends(turn) for turn in range(2, 15))


def test_a_token_count_gets_the_edits_and_stores_nothing(rig):
    with rig.proxy() as proxy:
        rig.until(8, proxy)
        rows = rig.sql("SELECT count(*) FROM sent_versions")
        proxy.send("/v1/messages/count_tokens?beta=true", rig.run.sent[8])
        assert rig.sql("SELECT count(*) FROM sent_versions") == rows
    counted, sent = (json.loads(seen.body)["messages"] for seen in (rig.upstream.seen[-1], rig.upstream.seen[-2]))
    assert counted[:-1] == sent[: len(counted) - 1] != json.loads(rig.run.sent[8])["messages"][:-1]
    rig.run.provider.check(json.loads(rig.upstream.seen[-1].body))


def test_an_edit_is_stored_before_the_request_leaves(rig):
    stored, answer = [], rig.upstream.answer
    rig.upstream.answer = lambda peer: (stored.extend(rig.sql("SELECT delta FROM sent_versions")), answer(peer))
    with rig.proxy(remind_when="always") as proxy:
        rig.until(1, proxy)
    assert b"Reply only in JSON." in stored[0][0]


def test_no_new_edit_is_made_while_the_store_cannot_be_written(rig):
    with rig.proxy(remedy=["mark-failures"]) as proxy:
        rig.until(10, proxy)
        rig.sql("CREATE TRIGGER full BEFORE INSERT ON sent_versions BEGIN SELECT RAISE(FAIL, 'disk full'); END")
        rig.until(12, proxy)
        rig.sql("DROP TRIGGER full")
        rig.until(13, proxy)
    with rig.proxy(remedy=["mark-failures"]) as proxy:
        rig.until(14, proxy)
    assert (rig.run.turns(Remedy.MARK_FAILURES), rig.run.turns(Remedy.MARK_FAILURES, "skipped")) == ([3], [11])
    assert "could not be stored" in rig.run.records[11].remedies[0].reason
    assert rig.thoughts(14) == list(range(1, 14))


def test_deleting_the_conversation_takes_its_edits_and_it_goes_on_without_its_thinking(rig):
    with rig.proxy() as proxy:
        rig.until(8, proxy)
    with Store(Settings(data_dir=rig.folder)) as store:
        store.delete(rig.run.records[8].conversation)
    assert rig.sql("SELECT * FROM sent_versions") == []
    with rig.proxy() as proxy:
        rig.until(11, proxy)
    record = rig.run.records[9].signed_edits
    assert (record.restored, record.thinking_dropped, record.reason) == (0, 8, signed_edits.NOT_STORED)
    assert (rig.thoughts(9), rig.thoughts(11)) == ([], [9, 10])


def test_after_an_internal_error_the_request_leaves_without_its_thinking(rig, monkeypatch):
    with rig.proxy() as proxy:
        rig.until(8, proxy)
        with monkeypatch.context() as patch:
            patch.setattr(signed_edits.SignedEdits, "commit", lambda *_: 1 / 0)
            rig.until(9, proxy)
        rig.until(11, proxy)
    assert (rig.thoughts(9), rig.run.records[9].signed_edits.reason) == ([], signed_edits.FAULT)
    assert rig.thoughts(11) == [*range(1, 9), 10]


def test_an_old_image_is_dropped_with_the_thinking_after_it(rig):
    with rig.proxy(remedy=["cap-images"], max_images=2, image_batch=1) as proxy:
        rig.until(11, proxy)
    assert rig.run.turns(Remedy.CAP_IMAGES) == [9]
    assert (rig.run.records[9].signed_edits.reason, rig.thoughts(11)) == (signed_edits.OLD_IMAGE, [9, 10])


def test_two_conversations_that_open_alike_and_get_different_edits(rig):
    with rig.proxy(remind_when="always", reminder="Be brief.") as proxy:
        rig.until(2, proxy)
    first, rig.run = rig.run, Run(Agent(CLAUDE), Provider(CLAUDE))
    rig.run.provider.replies = 50
    with rig.proxy(remind_when="always", reminder="Be kind.") as proxy:
        rig.until(3, proxy)
        assert not any(b"Be brief." in body for body in rig.run.received.values())
        rig.run = first
        rig.until(5, proxy)


def test_the_provider_refuses_the_conversation_once_the_proxy_is_taken_away(rig):
    with rig.proxy() as proxy:
        rig.until(8, proxy)
    rig.run.take(9, rig.run.answer)
    assert "Invalid `signature`" in rig.run.refusal


def test_it_needs_a_capture_level_that_stores_text(rig):
    with (
        pytest.raises(ServeError, match="signed_edits: keep must store"),
        rig.proxy(remedy=["remind"], capture="metrics"),
    ):
        pass
