"""The data folder of every earlier release opens whole. scripts/keep_store.py writes one."""

import json
import lzma
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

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


def test_the_api_pages_and_handles_serve_it(expected, tmp_path):
    with proxied(tmp_path, retention_age="off") as proxy:
        listed = json.loads(proxy.get("/rotgauge/api/conversations").body)["items"]
        assert {summary["id"] for summary in listed} == expected["turns"].keys()
        assert proxy.get("/rotgauge/adherence").status == 200
        overview = proxy.get("/").body.decode()
        for conversation, turns in expected["turns"].items():
            given = json.loads(proxy.get(f"/rotgauge/api/conversations/{conversation}").body)
            assert narrowed(given["turns"], turns) == turns
            assert conversation in overview
            for path in (f"conversations/{conversation}", f"turns/{turns[0]['id']}", f"turns/{turns[-1]['id']}"):
                page = proxy.get(f"/rotgauge/{path}")
                assert (page.status, turns[0]["agent"] in page.body.decode()) == (200, True)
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
