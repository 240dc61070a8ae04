"""Forty turns through the real proxy, with every remedy on, against each kind of strict backend."""

import http.client
import json
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest

from rotgauge import server
from rotgauge.model.context import Api
from rotgauge.model.record import Remedy, RemedyOutcome
from rotgauge.settings import Settings
from tests.builders import PATHS
from tests.proxy.harness import PATIENCE, RawUpstream
from tests.strict.agent import COMPACTS_AT, DECLARED, TURNS, USER_RULE, Agent
from tests.strict.prompt import blocks_of, format_of
from tests.strict.provider import BACKENDS, Provider

MAX_IMAGES = 4
RESTARTS_AT = (20, 34)
"""Once with trimmed results in the history, and once with a rule that only the ledger still holds."""
AGENTS = {
    "uncapped": {"remedy": set(Remedy) - {Remedy.CAP_IMAGES}, "rules": DECLARED},
    "capped": {"remedy": set(Remedy), "max_images": MAX_IMAGES},
}
EDITABLE = [kind for kind in BACKENDS if not kind.binds]


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.name)


@dataclass
class Run:
    agent: Agent
    provider: Provider
    say: object = None
    refusal: str | None = None
    sent: dict = field(default_factory=dict)
    received: dict = field(default_factory=dict)
    records: dict = field(default_factory=dict)
    """Like the two above, by turn."""

    def take(self, turn, send):
        """`send` gives the status and the body of the response."""
        if self.refusal is None:
            self.say = self.agent.prepare(turn)
            self.sent[turn] = json.dumps(self.agent.body()).encode()
            status, reply = send(self.sent[turn])
            if status == 200:
                self.agent.keep(reply)
            else:
                self.refusal = f"turn {turn}: {status} {reply}"

    def answer(self, raw):
        self.received[len(self.sent)] = raw
        return self.provider.answer(json.loads(raw), self.say)

    def blocks(self, turn):
        return blocks_of(self.agent.kind.api, json.loads(self.received[turn]))

    def turns(self, remedy, outcome=RemedyOutcome.APPLIED):
        return [
            turn
            for turn, record in sorted(self.records.items())
            if any((done.name, done.outcome) == (remedy, outcome) for done in record.remedies)
        ]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """All runs share a proxy, so that it starts three times and not a hundred."""
    made = defaultdict(dict)
    for kind in BACKENDS:
        for name in ("untreated", *AGENTS):
            made[kind][name] = Run(Agent(kind), Provider(kind))
        for turn in range(1, TURNS + 1):
            made[kind]["untreated"].take(turn, made[kind]["untreated"].answer)
    by_key = {f"{kind.name}_{name}": (name, made[kind][name]) for kind in BACKENDS for name in AGENTS}
    turn_ids, records = {}, []

    def answer(peer):
        status, reply = by_key[peer.headers["x-run"]][1].answer(peer.body)
        peer.whole(json.dumps(reply).encode(), status, ("content-type", "application/json"))

    def sender(connection, key):
        name, run = by_key[key]

        def send(body):
            headers = {"x-run": key, "x-rotgauge-conversation": key, "content-type": "application/json"}
            connection.request("POST", f"/agents/{name}{PATHS[run.agent.kind.api]}", body, headers)
            response = connection.getresponse()
            turn_ids[response.headers["x-rotgauge-turn"]] = run, len(run.sent)
            return response.status, json.loads(response.read())

        return send

    with RawUpstream() as upstream:
        upstream.answer = answer
        folder = tmp_path_factory.mktemp("store")
        settings = Settings(port=0, data_dir=folder, upstream=upstream.url, agents=AGENTS)
        for first, end in zip((1, *RESTARTS_AT), (*RESTARTS_AT, TURNS + 1), strict=True):
            with (
                server.running(settings, lambda report: records.append(report.record), log=False) as proxy,
                closing(http.client.HTTPConnection(urlsplit(proxy.url).netloc, timeout=PATIENCE)) as connection,
            ):
                for key, (_, run) in by_key.items():
                    for turn in range(first, end):
                        run.take(turn, sender(connection, key))
                proxy.drain()
    for record in records:
        run, turn = turn_ids[record.id]
        run.records[turn] = record
    return made


@each(BACKENDS)
def test_no_request_is_refused(runs, kind):
    for name, run in runs[kind].items():
        assert (name, run.refusal, len(run.received)) == (name, None, TURNS)


@each(BACKENDS)
def test_the_cache_still_hits(runs, kind):
    untreated, treated = (runs[kind][name].provider.cached_share for name in ("untreated", "uncapped"))
    assert untreated > 0.8
    assert treated >= 0.9 * untreated


@each([kind for kind in BACKENDS if kind.binds])
def test_a_signing_model_gets_the_clients_bytes_and_the_record_says_why(runs, kind):
    """With no schema to enforce: that edit alone touches nothing that is signed."""
    run = runs[kind]["capped"]
    assert run.received == run.sent
    reasons = {(done.name, "signs" in done.reason) for record in run.records.values() for done in record.remedies}
    assert reasons >= {(remedy, True) for remedy in set(Remedy) - {Remedy.ENFORCE_FORMAT}}


@each(EDITABLE)
def test_a_long_result_is_trimmed_alike_on_each_later_turn(runs, kind):
    run = runs[kind]["uncapped"]
    assert run.turns(Remedy.TRIM) == [*range(6, COMPACTS_AT), *range(30, TURNS + 1)]
    sent = output_of(blocks_of(kind.api, json.loads(run.sent[6])), "call_5_0")
    (forwarded,) = {output_of(run.blocks(turn), "call_5_0") for turn in range(7, COMPACTS_AT)}
    assert len(forwarded) < len(sent) / 2


@each(EDITABLE)
def test_a_failure_is_marked_alike_on_each_later_turn(runs, kind):
    run = runs[kind]["uncapped"]
    assert run.turns(Remedy.MARK_FAILURES) == [*range(3, COMPACTS_AT), *range(35, TURNS + 1)]
    (forwarded,) = {output_of(run.blocks(turn), "call_2_0") for turn in range(3, COMPACTS_AT)}
    assert "rejected" in forwarded


@each(EDITABLE)
def test_the_reminder_reaches_the_model_once_the_rules_are_far_back(runs, kind):
    run = runs[kind]["uncapped"]
    # The distance is passed on turn 4 or 6, by the model's tokenizer.
    assert run.turns(Remedy.REMIND) in (list(range(first, TURNS + 1)) for first in (4, 6))
    for turn in run.turns(Remedy.REMIND):
        assert "Reply only in JSON." in run.blocks(turn)[-1].text


@each(EDITABLE)
def test_the_ledger_restates_what_the_compaction_lost(runs, kind):
    run = runs[kind]["uncapped"]
    assert run.turns(Remedy.LEDGER) == list(range(COMPACTS_AT, TURNS + 1))
    for turn in run.turns(Remedy.LEDGER):
        assert b"refund" not in run.sent[turn]
        assert run.blocks(turn)[-1].text.count(USER_RULE) == 1


@each(EDITABLE)
def test_only_the_newest_images_reach_the_model(runs, kind):
    run = runs[kind]["capped"]
    assert run.turns(Remedy.CAP_IMAGES) == list(range(17, COMPACTS_AT))
    for turn in run.turns(Remedy.CAP_IMAGES):
        sent, kept = images_of(blocks_of(kind.api, json.loads(run.sent[turn]))), images_of(run.blocks(turn))
        assert 0 < len(kept) <= MAX_IMAGES
        assert kept == sent[-len(kept) :]


@each([kind for kind in EDITABLE if kind.model.startswith(("gpt", "claude"))])
def test_json_is_enforced_on_every_turn(runs, kind):
    """Anthropic has only schemas."""
    without_schema = None if kind.api is Api.MESSAGES else "json_object"
    for name, wanted in (("uncapped", "json_schema"), ("capped", without_schema)):
        run = runs[kind][name]
        assert len(run.turns(Remedy.ENFORCE_FORMAT)) == (TURNS if wanted else 0)
        assert {format_of(kind.api, json.loads(raw)).get("type") for raw in run.received.values()} == {wanted}


def output_of(blocks, call):
    (result,) = [block for block in blocks if block.kind == "result" and block.call == call]
    return result.text + "".join(b.text for b in blocks if b.item == result.item and b.role == "tool" and not b.call)


def images_of(blocks):
    return [block.text for block in blocks if block.kind == "image"]
