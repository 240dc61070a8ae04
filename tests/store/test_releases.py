"""The data folder of every earlier release opens whole. scripts/keep_store.py writes one."""

import html
import json
import lzma
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import msgspec
import pytest

import rotgauge
from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.proxy.harness import CHAT, proxied

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def expected(request, tmp_path):
    """Unpacks the release's folder into `tmp_path`."""
    (tmp_path / "rotgauge.db").write_bytes(lzma.decompress((request.param / "rotgauge.db.xz").read_bytes()))
    shutil.copy(request.param / "budgets.json", tmp_path)
    return json.loads(lzma.decompress((request.param / "expected.json.xz").read_bytes()))


def narrowed(value, like):
    """Without the fields that later releases added."""
    if isinstance(value, dict) and isinstance(like, dict):
        return {key: narrowed(value[key], like[key]) for key in like if key in value}
    if isinstance(value, list) and isinstance(like, list) and len(value) == len(like):
        return [narrowed(*pair) for pair in zip(value, like, strict=True)]
    return value


def test_this_release_has_its_folder():
    assert version("rotgauge") in [release.name for release in RELEASES], "run scripts/keep_store.py"


def test_every_record_layout_body_and_state_can_be_read(expected, tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        for conversation, turns in expected["turns"].items():
            assert store.load(conversation).last.turn_id == turns[-1]["id"]
            for turn in turns:
                detail = store.turn_detail(turn["id"])
                assert detail.layout
                assert detail.response
                assert json.loads(detail.request)["model"] == turn["model"]


def test_every_ledger_is_read_as_it_was_written(expected, tmp_path):
    with closing(sqlite3.connect(tmp_path / "rotgauge.db")) as database:
        states = [msgspec.msgpack.decode(state) for (state,) in database.execute("SELECT state FROM states")]
    written = {state["id"]: state["ledger"] for state in states}
    assert {"task", "rule", "decision"} <= {note["topic"] for ledger in written.values() for note in ledger["notes"]}
    with Store(Settings(data_dir=tmp_path)) as store:
        read = {name: msgspec.msgpack.decode(msgspec.msgpack.encode(store.load(name).ledger)) for name in written}
    assert narrowed(read, written) == written


def test_the_same_words_give_the_hashes_that_its_ledger_holds(expected, tmp_path):
    """Otherwise a stored note would seem to be missing from a context that still has it."""

    def hashes(conversation):
        return {(note.text, note.source, note.values, note.about, note.rules) for note in conversation.ledger.notes}

    left, engine = expected["open"], Engine(Settings())
    with Store(Settings(data_dir=tmp_path)) as store:
        stored = store.load(left["id"])
        for turn in expected["turns"][left["id"]]:
            detail = store.turn_detail(turn["id"])
            report = engine.inspect(
                Call(api=Api.CHAT, body=detail.request), RawResponse(status=200, body=detail.response)
            )
    assert set() < hashes(stored) <= hashes(report.conversation)


def test_its_tested_rules_keep_their_ids(expected, tmp_path):
    """A conversation's counts and the adherence page know a rule by its id."""
    tested = {
        rule["id"]: turn["id"]
        for turns in expected["turns"].values()
        for turn in reversed(turns)
        for rule in turn["rules"]
        if rule["verdict"] != "unchecked"
    }
    assert len(tested) >= 2
    with Store(Settings(data_dir=tmp_path)) as store:
        for rule_id, turn_id in tested.items():
            assert rule_id in [rule["id"] for rule in rotgauge.inspect(store.turn_detail(turn_id).request)["rules"]]


def test_the_api_pages_and_handles_serve_it(expected, tmp_path):
    with proxied(tmp_path, retention_age="off") as proxy:
        listed = json.loads(proxy.get("/rotgauge/api/conversations").body)["items"]
        assert {summary["id"] for summary in listed} == expected["turns"].keys()
        assert proxy.get("/rotgauge/adherence").status == 200
        # The first release stored neither titles nor the origins of rules, which are then left blank.
        origins = {rule.get("origin") for turns in expected["turns"].values() for own in turns for rule in own["rules"]}
        assert {summary["title"] is None for summary in listed} == {origins == {None}}
        agents = json.loads(proxy.get("/rotgauge/api/rules").body)["items"]
        tested = [rule for agent in agents for rule in agent["rules"] if rule["occasions"]]
        assert (len(tested) >= 2, {rule["origin"] for rule in tested} <= origins) == (True, True)
        rules_page = html.unescape(proxy.get("/rotgauge/rules").body.decode())
        assert all(rule["text"] in rules_page for rule in tested)
        assert listed[0]["id"] in proxy.get(f"/?q={listed[0]['id'][-8:]}").body.decode()
        overview = proxy.get("/").body.decode()
        for conversation, turns in expected["turns"].items():
            given = json.loads(proxy.get(f"/rotgauge/api/conversations/{conversation}").body)
            assert narrowed(given["turns"], turns) == turns
            assert conversation in overview
            for path in (f"conversations/{conversation}", f"turns/{turns[0]['id']}", f"turns/{turns[-1]['id']}"):
                page = proxy.get(f"/rotgauge/{path}")
                assert (page.status, turns[0]["agent"] in page.body.decode()) == (200, True)
        assert json.loads(proxy.get("/rotgauge/api/mutes").body)["items"] == expected.get("mutes", [])
        for handle, text in expected["originals"].items():
            assert proxy.get(f"/rotgauge/api/handles/{handle}").body == text.encode()
        assert proxy.count("internal_errors_total") == 0


def test_its_conversation_carries_on_with_its_handle_ledger_and_budget(expected, tmp_path):
    left = expected["open"]
    left["body"]["messages"].append({"role": "user", "content": "What is next?"})
    with proxied(tmp_path, retention_age="off", remedy=["trim", "ledger"], ledger_when="always") as proxy:
        proxy.send(f"/agents/{left['agent']}{CHAT}", json.dumps(left["body"]).encode())
        (record,), sent = proxy.records(), proxy.upstream.seen[0].body.decode()
        assert proxy.count("internal_errors_total") == 0
    assert (record.conversation, record.turn) == (left["id"], len(expected["turns"][left["id"]]) + 1)
    assert (record.budget.usable, record.step) == (left["budget"], "grew")
    assert all(handle in sent for handle in expected["originals"])
    assert sent.count(left["decision"]) == 2  # in the history, and restated
