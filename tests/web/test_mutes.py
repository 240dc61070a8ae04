"""Mutes through the API of real proxies."""

import time

import httpx
import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue
from tests.server.test_replicas import fleet

MUTE = {"code": "rule-broken", "quote": "emojis", "reason": "Marketing wants them."}


def call(proxy, method, path="", **options):
    return httpx.request(method, f"{proxy.url}/rotgauge/api/mutes{path}", trust_env=False, **options)


def levels_become(proxies, level):
    """Sends a break to each replica until both report it at this level."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        for _ in proxies.replicas:
            proxies.send(Dialogue(Api.CHAT, "Never use emojis.").user(f"And {time.time()}?"), "Yes \N{PARTY POPPER}")
        if {record.findings[0].severity for record in proxies.records[-len(proxies.replicas) :]} == {level}:
            return True
        time.sleep(0.2)
    return False


def test_a_mute_reaches_every_replica_and_can_be_undone_on_another(postgres_url):
    with fleet(2, store=postgres_url) as proxies:
        first, second = proxies.replicas
        made = call(first, "POST", json=MUTE)
        assert made.status_code == 201
        assert levels_become(proxies, "info")
        assert call(second, "GET").json() == {"items": [made.json()]}
        assert call(second, "DELETE", f"/{made.json()['id']}").status_code == 204
        assert levels_become(proxies, "warning")
        assert call(first, "DELETE", f"/{made.json()['id']}").status_code == 404


def test_a_mute_holds_from_the_first_turn_after_a_restart(tmp_path):
    with fleet(1, data_dir=tmp_path) as proxies:
        call(proxies.replicas[0], "POST", json=MUTE)
    with fleet(1, data_dir=tmp_path, mute=[{"code": "over-budget"}]) as proxies:
        proxies.send(Dialogue(Api.CHAT, "Never use emojis.").user("Well?"), "Yes \N{PARTY POPPER}")
        assert proxies.records[0].findings[0].mute_reason == MUTE["reason"]
        listed = call(proxies.replicas[0], "GET").json()["items"]
    assert [(mute["code"], bool(mute["id"])) for mute in listed] == [("rule-broken", True), ("over-budget", False)]


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with fleet(1, data_dir=tmp_path_factory.mktemp("mutes"), admin_token="a-token-for-this-test") as proxies:
        yield proxies.replicas[0]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"json": MUTE, "headers": {"origin": "https://other.example"}}, 403, "another site"),
        ({"json": MUTE, "headers": {"x-forwarded-for": "203.0.113.9"}}, 401, "admin token"),
        ({"json": {"code": "over-budget"}}, 400, "Give a `reason`"),
        ({"json": MUTE | {"code": "rule-brokn"}}, 400, "Did you mean rule-broken"),
        ({"json": MUTE | {"until": "2020-01-01"}}, 400, "already passed"),
        ({"json": MUTE | {"agnt": "a"}}, 400, "Did you mean mute.agent"),
        ({"content": b"[1"}, 400, "one JSON object"),
        ({"content": b" " * 40_000}, 413, "over 32,768 bytes"),
    ],
)
def test_a_refused_mute_says_why_and_is_not_stored(proxy, options, status, words):
    response = call(proxy, "POST", **options)
    assert (response.status_code, words in response.text) == (status, True)
    assert call(proxy, "GET").json() == {"items": []}


def test_the_form_is_closed_to_other_sites_too(proxy):
    headers = {"origin": "https://other.example"}
    assert httpx.post(f"{proxy.url}/rotgauge/mutes", data=MUTE, headers=headers, trust_env=False).status_code == 403
    assert call(proxy, "GET").json() == {"items": []}
