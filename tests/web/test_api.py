import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from rotgauge.model.diagnosis import Band, Diagnosis
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import FindingRecord, RemedyRecord, RuleRecord, TurnRecord
from rotgauge.model.size import Budget, Tokens
from rotgauge.store import Summary
from tests.diagnosis.test_through_engine import growing_requests
from tests.store.reports import finding, report


def pages(get, query):
    found, cursor = [], ""
    while cursor is not None:
        page = get(f"/conversations?{query}&next={cursor}").json()
        found.append("".join(item["id"] for item in page["items"]))
        cursor = page["next"]
    return found


def test_a_turn_is_readable_as_soon_as_it_is_saved(store, get):
    saved = report(findings=(finding(),))
    store.save(saved)
    response = get(f"/turns/{saved.record.id}")
    assert response.content == msgspec.json.encode(saved.record)
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize("together", [True, False])
def test_a_conversation_shows_the_latest_attempts(store, get, together):
    overflow = finding(Code.CONTEXT_OVERFLOW, Severity.ERROR, since=2)
    for saved in (
        report(id="first", time=1.0, findings=(finding(severity=Severity.INFO),)),
        report(turn=2, id="retry", time=3.0, model="newer", findings=(finding(since=2),)),
        report(turn=2, id="failed", time=2.0, status=400, tokens=Tokens(9000), findings=(overflow,)),
    ):
        store.save(saved)
        if not together:
            store.flush()
    conversation = get("/conversations/c1").json()
    assert [turn["id"] for turn in conversation.pop("turns")] == ["first", "retry"]
    diagnosis = conversation.pop("diagnosis")
    assert (diagnosis["shape"], diagnosis["onset_turn"], diagnosis["causes"]) == ("step", 2, ["context-overflow"])
    assert get("/turns/failed").json()["status"] == 400
    assert get("/conversations").json() == {"items": [conversation], "next": None}
    assert conversation == {
        "id": "c1",
        "agent": "default",
        "model": "newer",
        "protocol": "chat",
        "started": 1.0,
        "updated": 3.0,
        "turn_count": 2,
        "last_turn": "retry",
        "tokens": 1000,
        "peak_tokens": 9000,
        "usable": 4000,
        "severity": "error",
        "title": None,
        "client_id": None,
        "sent_tokens": None,
        "harmed_turns": 2,
        "findings": [
            {"code": "context-overflow", "severity": "error", "since": 2},
            {"code": "over-budget", "severity": "warning", "since": 2},
        ],
    }


def test_paging_filtering_and_order(store, get):
    assert pages(get, "") == [""]
    for name, time, agent in zip("abcd", (1.0, 2.0, 2.0, 3.0), "xyxx", strict=True):
        store.save(report(name, time=time, agent=agent, findings=(finding(),) * (name in "ab")))
    assert [pages(get, f"limit={n}") for n in (1, 2, 4, 500)] == [list("dcba"), ["dc", "ba"], ["dcba"], ["dcba"]]
    assert pages(get, "agent=x&limit=2") == ["dc", "a"]
    assert pages(get, "order=worst&limit=1") == list("badc")
    assert get(f"/conversations?order=worst&next={get('/conversations?limit=1').json()['next']}").status_code == 400


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        *((f"/conversations?limit={limit}", 400, "1 to 500") for limit in ("0", "501", "-1", "ten", "²")),
        *((f"/conversations?next={cursor}", 400, "earlier page") for cursor in ("abc", "ż", "a")),
        ("/conversations?order=best", 400, "recent or worst"),
        ("/conversations?agnet=a", 400, "'agnet'"),
        ("/conversations/%00%ed%a0%bc", 404, "No conversation"),
        ("/turns/t1", 404, "'t1'"),
        ("/turn/t1", 404, "No such route"),
        ("", 404, "No such route"),
    ],
)
def test_errors_name_their_cause(get, path, status, cause):
    response = get(path)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_a_wrong_method_and_a_broken_store(store, get):
    assert get("/conversations", method="POST").json()["error"]["type"] == "method_not_allowed"
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute("DROP TABLE turns")
    assert get("/turns/t1").status_code == 503


@pytest.mark.parametrize(
    "kind", [Summary, TurnRecord, FindingRecord, RuleRecord, RemedyRecord, Tokens, Budget, Diagnosis, Band]
)
def test_the_manual_names_every_field(kind):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    assert [name for name in kind.__struct_fields__ if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(("kind", "wanted"), [("turn", "t1"), ("conversation", "c1")])
def test_a_read_waits_for_a_turn_that_is_still_being_analysed(store, get, monkeypatch, kind, wanted):
    read = getattr(store, kind)

    def read_then_save(key):
        found = read(key)
        store.save(report(id="t1"))
        return found

    monkeypatch.setattr(store, kind, read_then_save)
    monkeypatch.setattr("rotgauge.web.api.PATIENCE_SECONDS", 30)
    assert get(f"/{kind}s/{wanted}").json()["id"] == wanted


def test_a_one_turn_conversation_is_diagnosed_with_its_agents_others(store, get):
    reports = growing_requests()
    for saved in reports:
        store.save(saved)
    short, long, reminded = (
        get(f"/conversations/{reports[n].record.conversation}").json()["diagnosis"] for n in (0, 9, 12)
    )
    assert (short["shape"], reminded["shape"], reminded["onset_turn"]) == ("healthy", "gradual", None)
    assert (long["shape"], long["onset_turn"], long["pooled"]) == ("gradual", 1, 13)
    assert set(long["causes"][:2]) == {"instruction-dilution", "tool-output-share"}


def test_a_record_of_a_later_release_is_served_but_not_diagnosed(store, get):
    store.save(report(findings=(finding(),)))
    store.flush()
    with closing(sqlite3.connect(store.path)) as connection, connection:
        connection.execute("UPDATE turns SET record = replace(record, 'over-budget', 'not-yet-known')")
    conversation = get("/conversations/c1").json()
    assert (conversation["turns"][0]["findings"][0]["code"], conversation["diagnosis"]["shape"]) == (
        "not-yet-known",
        "unknown",
    )
