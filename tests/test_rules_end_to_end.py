"""Rules on real sockets: a client, the proxy, a scripted model and a scripted judge."""

import threading
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

from rotgauge import server
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.settings import Settings
from tests.builders import Dialogue, found
from tests.judge.helpers import PASSAGES, pair
from tests.proxy.harness import PATIENCE, Proxy


@contextmanager
def served(folder, script, **settings):
    reports = []
    with (
        ScriptedUpstream(script) as model,
        server.running(Settings(port=0, data_dir=folder, upstream=model.url, **settings), reports.append) as running,
    ):
        yield Proxy(running, model, reports)


def send(proxy, dialogue):
    request = Request(proxy.url + dialogue.call().path, dialogue.encode(), {"content-type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        response.read()
        return response


def counts(proxy, name, label):
    proxy.drain()
    families = text_string_to_metric_families(proxy.get("/metrics").body.decode())
    return {s.labels[label]: s.value for family in families for s in family.samples if s.name == name}


def test_streamed_replies_are_checked_and_counted(tmp_path, api):
    replies = iter(["Ticket T-1 is closed now.\nSOURCE: crm", "Ticket T-2 is still open."])
    with served(tmp_path, lambda _: next(replies), rules={"ticket": {"regex": r"T-\d"}}) as proxy:
        for question in ("Is it closed?", "And the other?"):
            dialogue = Dialogue(api, "End every answer with the line 'SOURCE: <system name>'.", stream=True)
            assert send(proxy, dialogue.user(question)).headers["content-type"] == "text/event-stream"
        assert counts(proxy, "rotgauge_rule_checks_total", "verdict") == {"kept": 3, "broken": 1}
    assert [[(rule.kind, rule.verdict) for rule in report.record.rules] for report in proxy.reports] == [
        [("regex", "kept"), ("ends-with", "kept")],
        [("regex", "kept"), ("ends-with", "broken")],
    ]
    assert [found(report.record) for report in proxy.reports] == [{}, {"rule-broken": "warning"}]


def test_no_request_waits_for_the_judge(tmp_path):
    answered = threading.Event()
    with (
        ScriptedUpstream(lambda _: answered.wait(PATIENCE) and pair()) as judge,
        served(tmp_path, lambda _: "OK", judge_url=judge.url, judge_model="judge") as proxy,
    ):
        dialogue = Dialogue(system=PASSAGES[0].text).user("Hi.")
        assert "instruction-conflict" not in send(proxy, dialogue).headers.get("x-rotgauge-findings", "")
        answered.set()
        proxy.drain()
        send(proxy, dialogue.assistant("OK").user("Thanks."))
        proxy.drain()
    assert found(proxy.reports[-1].record) == {"instruction-conflict": "warning"}
    assert len(judge.received) == 1


def test_a_broken_judge_is_counted_and_logged_once(tmp_path, capsys):
    with (
        ScriptedUpstream(lambda _: Say("Down.", status=500)) as judge,
        served(tmp_path, lambda _: "OK", judge_url=judge.url, judge_model="judge") as proxy,
    ):
        for system in ("You sell hats.", "You sell hats.", "You sell shoes."):
            assert send(proxy, Dialogue(system=system).user("Hi.")).status == 200
        errors = counts(proxy, "rotgauge_internal_errors_total", "stage")
        assert {stage: count for stage, count in errors.items() if count} == {"judge": 2}
    assert [report.record.findings for report in proxy.reports] == [()] * 3
    assert capsys.readouterr().err.count("answered with status 500") == 1
