import msgspec
import pytest

from rotgauge import checks
from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.model.size import PARTS
from rotgauge.scripted import Say, render
from rotgauge.settings import Settings
from tests.builders import Dialogue, Session, filler, finding, found

RULE = "End every answer with the line 'SOURCE: <system name>'."
KEY = "sk-proj-Zq81mXk2LpV94bNcR7tYw3Ha"
OVERFLOW = Say("prompt is too long: 210000 tokens > 200000 maximum", status=400)


def test_the_record_has_the_public_fields(api):
    record = msgspec.to_builtins(Session().send(Dialogue(api, RULE).user("Hi"), Say("Hello.", input_tokens=30)))
    assert {"schema", "id", "conversation", "turn", "source", "agent", "protocol", "model", "partial"} <= set(record)
    assert (record["schema"], record["protocol"], record["tokens"]["reported"]) == (1, api.value, 30)
    assert record["tokens"]["estimated"] == sum(record["tokens"][part] for part in PARTS)
    assert set(record["budget"]) == {"usable", "nominal", "basis"}
    assert {"code", "severity", "new", "message", "evidence", "fix"} <= set(record["findings"][0])
    assert [(rule["layer"], rule["verdict"]) for rule in record["rules"]] == [("system", "broken")]


def test_a_finding_is_new_once_for_each_severity(api):
    session, dialogue = Session(), Dialogue(api, RULE).user("Go").tool("orders", filler(3000))
    shown = []
    for reply in ("Done.\nSOURCE: erp", "Done.", "Done.", "Done."):
        share = finding(session.send(dialogue, reply), "tool-output-share")
        shown.append((share.severity, share.new, share.since))
        dialogue.user("More")
    assert shown == [("info", True, 1), ("info", False, 1), ("warning", True, 3), ("warning", False, 3)]


def test_a_retry_counts_its_truncation_once(api):
    session, dialogue = Session(), Dialogue(api).user("Hi")
    assert session.send(dialogue, OVERFLOW).truncations == ("overflow",)
    assert session.send(dialogue, OVERFLOW).truncations == ()
    assert session.report.repeated == {"context-overflow"}


def test_a_retried_failure_is_reported_again_only_when_it_becomes_a_warning():
    session, dialogue = Session(), Dialogue().user("Hi")
    shown = []
    for _ in range(4):
        failure = finding(session.send(dialogue, Say("Busy.", status=503)), "request-failed")
        shown.append((failure.severity, failure.code in session.report.repeated))
    assert shown == [("info", False), ("info", True), ("warning", False), ("warning", True)]


@pytest.mark.parametrize("capture", ["metrics", "evidence", "full"])
def test_capture_levels_keep_only_their_share_and_never_a_key(capture):
    session = Session(capture=capture)
    dialogue = Dialogue(Api.CHAT, RULE).user(f"My key is {KEY}")
    record = session.send(dialogue, f"Your key is {KEY}", headers={"authorization": f"Bearer {KEY}"})
    report = session.report
    written = msgspec.msgpack.encode([record, report.conversation, report.request_body, report.response_body])
    assert KEY.encode() not in written
    assert (b"SOURCE" in written) == (capture != "metrics")
    assert (b"My key is" in written) == (capture != "metrics")  # the ledger's task
    assert (b"Your key is" in written) == (capture != "metrics")  # the words that broke the rule
    assert (report.response_body is not None) == (capture == "full")


def test_checks_can_be_turned_off_for_one_agent():
    session = Session(agents={"quiet": {"disable": ["rule-broken"]}})
    assert found(session.send(Dialogue(Api.CHAT, RULE).user("Hi"), "Hello.", agent="quiet")) == {}
    assert found(session.send(Dialogue(Api.CHAT, RULE).user("Hi"), "Hello.")) == {"rule-broken": "warning"}


def test_a_faulty_check_is_reported_and_the_others_go_on(monkeypatch):
    class Faulty:
        code = "image-order"

        def run(self, turn, settings):
            yield 1 / 0

    monkeypatch.setattr(checks, "REQUEST_CHECKS", (Faulty(), *checks.REQUEST_CHECKS))
    errors = []
    engine = Engine(Settings(usable_budget=10), on_error=lambda stage, error: errors.append((stage, type(error))))
    record = engine.inspect(Dialogue(Api.CHAT).user("word " * 50).call()).record
    assert (errors, found(record)) == ([("check", ZeroDivisionError)], {"over-budget": "warning"})


@pytest.mark.parametrize(
    ("stage", "label"),
    [("images.follow_images", "images"), ("active_rules.verify_reply", "rules"), ("tallies.count_verdicts", "report")],
)
def test_a_faulty_stage_is_reported_and_the_later_ones_run(monkeypatch, stage, label):
    monkeypatch.setattr(f"rotgauge.engine.{stage}", lambda state: 1 / 0)
    errors = []
    engine = Engine(Settings(usable_budget=10), on_error=lambda stage, error: errors.append(stage))
    dialogue = Dialogue(Api.CHAT).user("word " * 50)
    answer = RawResponse(status=200, body=b"".join(render(Api.CHAT, Say("Hello."))))
    record = engine.inspect(dialogue.call(), answer).record
    assert (errors, found(record)) == ([label], {"over-budget": "warning"})


def test_a_body_that_is_no_request_gives_no_record():
    assert Engine(Settings()).inspect(Call(api=Api.CHAT, body=b"not json")) is None
