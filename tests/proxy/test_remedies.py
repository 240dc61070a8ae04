import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from rotgauge.model.context import Api
from rotgauge.model.originals import HANDLE
from rotgauge.remedies import treatment
from rotgauge.scripted import Say
from rotgauge.server import ServeError
from tests.builders import Dialogue, filler
from tests.proxy.harness import BODY, answer_ok, reply

LONG_RESULT = Dialogue().user("List the orders.").tool("orders", filler(5000)).encode()
REMIND = {"remedy": ["remind"], "remind_when": "always", "reminder": "Odpowiadaj zwięźle."}


def test_an_edited_body_has_its_own_length_and_no_stale_encoding(start):
    proxy = start(**REMIND)
    proxy.send(body=gzip.compress(BODY), headers={"content-encoding": "gzip", "content-digest": "sha-256=:AA==:"})
    (seen,) = proxy.upstream.seen
    assert json.loads(seen.body)["messages"][-1]["content"].endswith(REMIND["reminder"])
    assert seen.headers.get_all("content-length") == [str(len(seen.body))]
    assert (seen.headers["content-encoding"], seen.headers["content-digest"]) == (None, None)


def test_counts_bypasses_and_shadows_keep_their_bytes(start):
    proxy = start(**REMIND, agents={"dry": {"shadow": ["remind"]}})
    packed = gzip.compress(BODY)
    for path, headers in [
        ("/v1/messages/count_tokens", {}),
        ("/v1/responses/input_tokens", {}),
        ("/v1/chat/completions", {"x-rotgauge-bypass": "1"}),
        ("/agents/dry/v1/chat/completions", {}),
    ]:
        assert not proxy.send(path, packed, headers | {"content-encoding": "gzip"}).headers["x-rotgauge-remedies"]
    assert [(seen.body, seen.headers["content-encoding"]) for seen in proxy.upstream.seen] == [(packed, "gzip")] * 4
    (record,) = proxy.records()
    assert proxy.count("remedy_tokens_total", outcome="shadow", effect="added") == record.remedies[0].tokens > 0


def test_an_original_can_be_fetched_as_soon_as_the_model_has_its_handle(start):
    proxy, fetched = start(remedy=["trim"]), []

    def answer(peer):
        fetched.append(proxy.get(f"/rotgauge/api/handles/{HANDLE.search(peer.body.decode())[0]}").body.decode())
        answer_ok(peer)

    proxy.upstream.answer = answer
    proxy.send(body=LONG_RESULT)
    assert fetched == [filler(5000)]
    (edit,) = proxy.records()[0].remedies[0].edits
    assert (edit.item, -edit.tokens) == (2, proxy.count("remedy_tokens_total", effect="saved"))


@pytest.mark.parametrize("settings", [{"shadow": ["trim"]}, {"remedy": ["trim"], "holdout": 1}])
def test_a_trim_that_is_withheld_stores_nothing(start, tmp_path, settings):
    proxy = start(**settings)
    proxy.send(body=LONG_RESULT)
    assert (proxy.upstream.seen[0].body, proxy.records()[0].remedies[0].tokens < 0) == (LONG_RESULT, True)
    with closing(sqlite3.connect(tmp_path / "rotgauge.db")) as database:
        assert database.execute("SELECT count(*) FROM originals").fetchone() == (0,)


def test_a_faulty_remedy_is_counted_and_the_request_goes_on(start, monkeypatch):
    monkeypatch.setitem(treatment.REMEDIES, "ledger", lambda *_: 1 / 0)
    proxy = start(**REMIND | {"remedy": ["remind", "ledger"]})
    response = proxy.send()
    assert (response.status, response.headers["x-rotgauge-remedies"]) == (200, "remind")
    assert proxy.count("internal_errors_total", stage="remedy") == 1


def test_it_does_not_start_with_a_remedy_that_it_cannot_serve(start):
    with pytest.raises(ServeError, match=r"agents\.coder\.remedy: trim must store"):
        start(capture="metrics", agents={"coder": {"remedy": ["trim"]}})


def test_the_api_and_the_metrics_show_what_a_reminder_is_worth(start):
    proxy = start(remedy=["remind"], remind_when="always", holdout=0.5)

    def answer(peer):
        text = '{"done": true}' if b"still apply" in peer.body else "Done."
        peer.whole(b"".join(reply(Api.CHAT, say=Say(text))), 200, ("content-type", "application/json"))

    proxy.upstream.answer = answer
    for number in range(20):
        dialogue = Dialogue(system="Always reply in JSON.")
        proxy.send(body=dialogue.user(f"Where is order {number}?").encode())
    held = [record.group for record in proxy.records()].count("holdout")
    (comparison,) = json.loads(proxy.get("/rotgauge/api/holdout?agent=default&model=gpt-4o").body)["items"]
    overall = comparison["overall"]
    counts = [(overall[group]["kept"], overall[group]["tested"]) for group in ("treated", "holdout")]
    assert counts == [(20 - held, 20 - held), (0, held)]
    assert overall["difference"]["low"] > 0
    assert comparison["bands"] == [overall | {"context": "0-2k"}]
    assert proxy.count("holdout_rule_checks_total", group="holdout", verdict="broken") == held
    assert proxy.count("holdout_rule_checks_total", group="treated", verdict="kept") == 20 - held
    assert json.loads(proxy.get("/rotgauge/api/holdout?agent=nobody").body) == {"items": []}
