import json

import pytest

from rotgauge.diagnosis import diagnose
from rotgauge.model.call import RawResponse
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found

CODE = "request-failed"


def levels(api, *statuses):
    """Each failed request is sent again, as an SDK does."""
    session, dialogue = Session(), Dialogue(api).user("Plan the routes for Monday.")
    for status in statuses:
        session.send(dialogue, Say("Try later." if status != 200 else "Here are the routes.", status=status))
        if status == 200:
            dialogue.user("And for the day after that one?")
    return [found(record).get(CODE) for record in session.records], session.records


@pytest.mark.parametrize("status", [400, 401, 403, 404, 422])
def test_a_refusal_warns_at_once_with_its_status_and_reason(api, status):
    record = Session().send(Dialogue(api).user("Go."), Say("No such model.", status=status))
    failed = finding(record, CODE)
    assert (failed.severity, failed.evidence[0].quote) == ("warning", "No such model.")
    assert f"status {status}" in failed.message


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ((429, 500, 408, 529), ["info", "info", "warning", "warning"]),
        ((503, 503, 200, 503), ["info", "info", None, "info"]),
        ((499, 499, 499), [None] * 3),
        ((502, 499, 502, 502), ["info", None, "info", "warning"]),
    ],
)
def test_a_fault_that_may_pass_warns_on_the_third_in_a_row(api, statuses, expected):
    assert levels(api, *statuses)[0] == expected


def test_an_overflow_is_not_reported_twice(api):
    record = Session().send(Dialogue(api).user("Go."), Say("prompt is too long", status=400))
    assert found(record) == {"context-overflow": "error"}


def error_event(message):
    return f"event: error\ndata: {json.dumps({'type': 'error', 'error': {'message': message}})}\n\n".encode()


@pytest.mark.parametrize(
    ("body", "level"),
    [
        (b"", "warning"),
        (b"<html>Log in</html>", "warning"),
        (error_event("Bad tool"), "warning"),
        (error_event("Overloaded"), "info"),
    ],
)
def test_status_200_without_a_reply(api, body, level):
    report = Session().engine.inspect(Dialogue(api).user("Go.").call(), RawResponse(status=200, body=body))
    assert found(report.record) == {CODE: level}


def test_the_reason_is_not_kept_at_capture_metrics():
    record = Session(capture="metrics").send(Dialogue().user("Go."), Say("Bad value: Mill Lane", status=400))
    assert "Mill Lane" not in repr(finding(record, CODE))


@pytest.mark.parametrize("statuses", [(401,), (500,), (429, 429, 429)])
def test_a_conversation_with_no_answer_is_not_clear(api, statuses):
    diagnosis = diagnose(levels(api, *statuses)[1])
    assert diagnosis.causes[0] == CODE
    assert f"status {statuses[0]}" in diagnosis.summary
    assert '"Try later"' in diagnosis.summary


def test_a_retry_that_succeeded_is_no_part_of_the_diagnosis(api):
    assert diagnose(levels(api, 429, 200)[1]).causes == ()
