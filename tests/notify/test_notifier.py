"""From an agent's request, through the proxy, to a webhook."""

import json
from contextlib import contextmanager

import httpx
import pytest

from rotgauge.notify import notifier
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.server import running
from rotgauge.settings import Settings
from tests.builders import Dialogue
from tests.proxy.harness import refusing_url
from tests.receivers import PATIENCE, join_threads, receiving

SECRET = "/services/T0/B0/hunter2/?thread=hunter3"
NEVER = 3600
TORN = "Always answer in English. Always answer in Polish."


@pytest.fixture
def webhook(monkeypatch):
    """Nothing is posted before the stop, unless a test shortens the wait."""
    monkeypatch.setattr(notifier, "GATHER_SECONDS", NEVER)
    monkeypatch.setattr(notifier, "CLOSING_SECONDS", PATIENCE)
    monkeypatch.setattr(notifier, "FIRST_RETRY_SECONDS", 0)
    monkeypatch.setattr(notifier, "_STORE_SECONDS", PATIENCE)
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def at_once(webhook, monkeypatch):
    monkeypatch.setattr(notifier, "GATHER_SECONDS", 0)


@pytest.fixture
def serving(webhook, tmp_path):
    @contextmanager
    def serve(answer="Hello there.", on_report=None, **settings):
        defaults = {"notify": webhook.url + SECRET, "notify_interval": NEVER, "port": 0, "data_dir": tmp_path}
        with (
            ScriptedUpstream(lambda _: answer) as upstream,
            running(Settings(upstream=upstream.url, **defaults | settings), on_report) as proxy,
            httpx.Client(base_url=proxy.url, trust_env=False, timeout=PATIENCE) as client,
        ):

            def send(dialogue, agent="desk"):
                response = client.post(f"/agents/{agent}/v1/chat/completions", json=dialogue.body())
                proxy.drain()
                return response

            client.turn = send
            yield client

    return serve


def torn(question="Where is my order?"):
    return Dialogue(system=TORN).user(question)


def counts(post):
    return {(each["agent"], each["finding"]["code"]): each["count"] for each in json.loads(post.body)["warnings"]}


@pytest.mark.usefixtures("at_once")
def test_a_warning_is_posted_with_its_diagnosis_and_a_link_that_opens_its_turn(serving, webhook):
    with serving(disable=["format-not-enforced"]) as proxy:
        proxy.turn(Dialogue(system="Always answer in JSON.").user("Where is my order?"))
        post = webhook.next()
        assert (post.path, post.headers["content-type"]) == (SECRET, "application/json")
        head, *lines, diagnosis, link = json.loads(post.body)["text"].splitlines()
        assert head == "Warning rule-broken: desk (gpt-4o), turn 1"
        assert "“Always answer in JSON.”" in lines
        (listed,) = proxy.get("/rotgauge/api/conversations").json()["items"]
        summary = proxy.get(f"/rotgauge/api/conversations/{listed['id']}").json()["diagnosis"]["summary"]
        assert diagnosis == f"Diagnosis of the conversation: {summary}"
        assert link == f"{str(proxy.base_url).rstrip('/')}/rotgauge/turns/{listed['last_turn']}"
        assert "Always answer in JSON." in proxy.get(link).raise_for_status().text
    assert webhook.rest() == []


def test_a_lasting_warning_is_posted_once_also_across_a_restart(serving, webhook):
    dialogue = torn()
    for question in ("And the invoice?", "And the refund?"):
        with serving() as proxy:
            for suffix in ("", " Please."):
                proxy.turn(dialogue)
                dialogue.assistant("Hello there.").user(question + suffix)
    assert [counts(post) for post in webhook.rest()] == [{("desk", "instruction-conflict"): 1}]


@pytest.mark.parametrize("status", [401, 503])
def test_a_request_that_keeps_failing_is_posted_once(serving, webhook, status):
    with serving(Say("No.", status=status)) as proxy:
        for _ in range(5):
            proxy.turn(torn())
    (post,) = webhook.rest()
    assert counts(post) == {("desk", "instruction-conflict"): 1, ("desk", "request-failed"): 1}


@pytest.mark.usefixtures("at_once")
def test_later_warnings_wait_for_the_interval_in_bounded_groups(serving, webhook, monkeypatch):
    monkeypatch.setattr(notifier, "MOST_GROUPS", 2)
    with serving() as proxy:
        proxy.turn(torn())
        webhook.next()
        for number, agent in enumerate("abacda"):
            proxy.turn(torn(f"Question {number}?"), agent)
        assert webhook.rest() == []
    (post,) = webhook.rest()
    assert counts(post) == {("a", "instruction-conflict"): 3, ("b", "instruction-conflict"): 1}
    assert "a (gpt-4o), turn 1, and 2 more like it" in json.loads(post.body)["text"]
    assert "Also new: 2 instruction-conflict" in json.loads(post.body)["text"]


def test_a_sound_turn_and_a_muted_finding_post_nothing(serving, webhook):
    with serving(mute=[{"code": "instruction-conflict", "agent": "desk"}]) as proxy:
        proxy.turn(torn())
        proxy.turn(Dialogue().user("Hello."), "sound")
        proxy.turn(torn(), "other")
    assert [counts(post) for post in webhook.rest()] == [{("other", "instruction-conflict"): 1}]


def test_run_the_demo_and_the_fixture_post_nothing(serving, webhook):
    reports = []
    with serving(on_report=reports.append) as proxy:
        proxy.turn(torn())
    assert reports[0].record.is_harmed
    assert webhook.rest() == []


def test_no_text_is_posted_at_the_metrics_level_even_if_earlier_turns_stored_it(serving, webhook):
    dialogue = torn()
    with serving() as proxy:
        proxy.turn(dialogue)
    with serving(Say("The key is revoked.", status=401), capture="metrics") as proxy:
        proxy.turn(dialogue.assistant("Hello there.").user("And the invoice?"))
        proxy.turn(torn("Who are you?"), "other")
    quoted, bare = webhook.rest()
    assert b"Polish" in quoted.body
    assert counts(bare).keys() >= {("desk", "request-failed"), ("other", "instruction-conflict")}
    assert not [word for word in (b"Polish", b"revoked", b"invoice", b"order?") if word in bare.body]


@pytest.mark.usefixtures("at_once")
@pytest.mark.parametrize(("statuses", "posts"), [([503], 2), ([429], 2), ([503] * 4, 5), ([404], 1), ([302], 1)])
def test_only_a_failure_that_may_pass_is_tried_again(serving, webhook, capsys, statuses, posts):
    webhook.statuses += statuses
    with serving(notify_interval=0.001) as proxy:
        proxy.turn(torn())
        sent = [counts(webhook.next()) for _ in range(posts)]
    assert (sent, webhook.rest()) == ([{("desk", "instruction-conflict"): 1}] * posts, [])
    log = capsys.readouterr().err
    assert (f"The webhook of --notify answered {statuses[0]}." in log) == (statuses != [503])
    assert "hunter" not in log


def test_a_dead_webhook_is_logged_without_its_url(serving, capsys):
    with refusing_url() as url, serving(notify=url + SECRET) as proxy:
        proxy.turn(torn())
    log = capsys.readouterr().err
    assert "The webhook of --notify is unreachable (ConnectError). Warnings not sent: 1." in log
    assert not [part for part in ("hunter", url) if part in log]


@pytest.mark.usefixtures("at_once")
def test_a_webhook_that_hangs_holds_up_neither_traffic_nor_the_stop(serving, webhook, monkeypatch, capsys):
    monkeypatch.setattr(notifier, "CLOSING_SECONDS", 0)
    monkeypatch.setattr("rotgauge.notify.webhook._TIMEOUT_SECONDS", NEVER)
    webhook.gate.clear()
    with serving() as proxy:
        proxy.turn(torn())
        webhook.next()
        assert proxy.turn(Dialogue().user("Hello."), "sound").status_code == 200
    assert "did not take the last warnings before the stop" in capsys.readouterr().err
    webhook.gate.set()
    join_threads("rotgauge-notify")
