import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, render
from tests.builders import Dialogue, Session, finding, found


def limited(api, tokens):
    limits = {"responses": {"max_output_tokens": tokens}, "gemini": {"generationConfig": {"maxOutputTokens": tokens}}}
    return Dialogue(api, **limits.get(api, {"max_tokens": tokens})).user("Tell a story.")


def test_a_reply_that_hit_its_limit(api):
    record = Session().send(limited(api, 5), Say("Once upon a time", cut_off=True, input_tokens=12))
    cut = finding(record, "reply-truncated")
    assert (cut.severity, cut.message) == ("warning", "The reply was cut off after 5 tokens. The request allows 5.")
    assert record.truncations == ("reply",)


@pytest.mark.parametrize(
    ("limit", "cut_off", "level"), [(0, True, None), (1, True, None), (2, True, "warning"), (5, False, None)]
)
def test_a_cache_warm_up_and_a_whole_reply_are_left_alone(api, limit, cut_off, level):
    assert found(Session().send(limited(api, limit), Say("On", cut_off=cut_off))).get("reply-truncated") == level


def answered(dialogue, body, status=200):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Session().engine.inspect(dialogue.call(), RawResponse(status=status, body=body)).record


def chat(reason="stop", used=None, **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": reason}
    return {"choices": [choice], "usage": {"completion_tokens": used}}


@pytest.mark.parametrize(("status", "expected"), [(200, {"reply-truncated": "warning"}), (499, {})])
def test_a_stream_with_no_ending(api, status, expected):
    events = render(api, Say("First tag the commit. Then build the wheel. Then upload it."), stream=True)
    last_text = max(
        at for at, event in enumerate(events) if (b"delta" in event or api is Api.GEMINI) and b"wheel" in event
    )
    assert found(answered(limited(api, 500), b"".join(events[: last_text + 1]), status)) == expected
    assert found(answered(limited(api, 500), b"".join(events))) == {}


@pytest.mark.parametrize(
    ("body", "sign"),
    [
        (chat(used=500, content="The dragon flew over"), "all of the 500 tokens"),
        (chat(used=500, content=""), "all of the 500 tokens"),
        (chat(used=500, content="The dragon flew away."), None),
        (chat(used=499, content="The dragon flew over"), None),
        (chat(content='{"title": "The dragon", "pages": [1, 2'), "JSON stops short"),
        (chat(content='{"title": "The dragon"} is the record'), None),
        (chat(content="Run this:\n```python\nfor page in"), "code block"),
        (chat(content="Run this:\n```python\nprint(1)\n```"), None),
        (chat(content="First tag the commit, then build the"), "mid-sentence"),
        (chat(content="Najpierw oznacz commit, potem zbuduj paczkę oraz"), "mid-sentence"),
        (chat(content="the"), None),
        (
            chat("tool_calls", tool_calls=[{"id": "c", "function": {"name": "w", "arguments": '{"text": "On'}}]),
            "tool call",
        ),
        (chat("tool_calls", tool_calls=[{"id": "c", "function": {"name": "w", "arguments": ""}}]), None),
        (chat("content_filter", content="The dragon burned"), "content filter"),
        (chat("content_filter", content="I cannot tell that story."), None),
        (chat("insufficient_system_resource", content="The dragon."), "stopped early"),
    ],
)
def test_a_cut_whatever_its_label(body, sign):
    messages = [f.message for f in answered(limited(Api.CHAT, 500), body).findings if f.code == "reply-truncated"]
    assert [sign in message for message in messages] == [True] * bool(sign)


def test_a_stop_sequence_may_end_a_reply_anywhere():
    dialogue = Dialogue(stop=["```\n"]).user("Write the code.")
    assert found(answered(dialogue, chat(content="```python\nprint(1)\n"))) == {}
