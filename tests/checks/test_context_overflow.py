import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found

CODE = "context-overflow"


def test_a_refused_length_counts_once_however_often_it_is_retried(api):
    session, dialogue = Session(), Dialogue(api).user("Go on.")
    refusal = Say("prompt is too long: 210000 tokens > 200000 maximum", status=400)
    first, retry = session.send(dialogue, refusal), session.send(dialogue, refusal)
    assert finding(first, CODE).severity == "error"
    assert "210,000 tokens, against its limit of 200,000" in finding(first, CODE).message
    assert (first.truncations, retry.truncations) == (("overflow",), ())


def test_a_refusal_inside_a_stream():
    error = {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}
    event = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    answer = RawResponse(status=200, body=f"event: response.failed\ndata: {json.dumps(event)}\n\n".encode())
    record = Session().engine.inspect(Dialogue(Api.RESPONSES, stream=True).user("Go on.").call(), answer).record
    assert f"about {record.tokens.estimated} tokens" in finding(record, CODE).message


def test_room_for_the_reply_is_named_where_it_is_the_cause():
    text = "This model's maximum context length is 8192 tokens. However, your messages resulted in 5000 tokens."
    record = Session().send(Dialogue(Api.CHAT, max_tokens=4000).user("Go on."), Say(text, status=400))
    assert finding(record, CODE).fix.startswith("Lower the request's output limit")


@pytest.mark.parametrize(
    "reply", [Say("Rate limit reached: 30000 tokens per min", status=429), Say("It means: prompt is too long.")]
)
def test_other_errors_and_talk_of_overflow_are_left_alone(api, reply):
    assert found(Session().send(Dialogue(api).user("Go on."), reply)).keys() <= {"request-failed"}
