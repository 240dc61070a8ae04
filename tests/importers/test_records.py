import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from tests.builders import PATHS, Dialogue

BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}


def test_a_body_or_its_bare_list_is_one_turn_of_its_api(api, read):
    dialogue = Dialogue(api, "Be kind.").user("Look it up.").tool("search", "found")
    for record in (dialogue.body(), dialogue.items, {"request": json.dumps(dialogue.body())}):
        (exchange,), notices = read(record)
        body = json.loads(exchange.call.body)
        assert (exchange.call.api, exchange.answer, notices) == (api, None, [])
        assert body.get("input", body.get("messages"))[-3:] == dialogue.items


def test_the_path_settles_the_api_and_the_agent(api, read):
    (exchange,), _ = read({"request": BODY, "path": f"http://host:1/agents/my%20bot{PATHS[api]}?key=k"})
    call = exchange.call
    assert (call.api, call.agent, call.path, call.query) == (api, "my bot", PATHS[api], "key=k")


def test_headers_work_as_on_the_proxy(read):
    (exchange,), _ = read({"request": BODY, "headers": {"X-Rotgauge-Agent": "a", "X-Rotgauge-Images-Total": 3}})
    assert (exchange.call.agent, exchange.call.headers["x-rotgauge-images-total"]) == ("a", "3")


@pytest.mark.parametrize(
    ("fields", "answer"),
    [
        ({"response": {"id": "r"}}, RawResponse(status=200, body=b'{"id":"r"}')),
        ({"response": "data: {}\n\n", "status": "200"}, RawResponse(status=200, body=b"data: {}\n\n")),
        ({"status": 429}, RawResponse(status=429)),
        ({"status": 200, "response": None}, None),
    ],
)
def test_the_response_becomes_the_answer(fields, answer, read):
    (exchange,), _ = read({"request": BODY, **fields})
    assert exchange.answer == answer


def test_half_a_surrogate_pair_is_replaced(read):
    (exchange,), _ = read({"input": "ż\ud83c"})
    assert (exchange.call.api, json.loads(exchange.call.body)) == (Api.RESPONSES, {"input": "ż\ufffd"})


def test_another_route_is_skipped_but_not_broken(read):
    exchanges, (notice,) = read({"request": {"input": "text"}, "path": "/v1/embeddings"})
    assert (exchanges, notice.broken) == ([], False)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (7, "not a request"),
        ({"level": "info"}, "not a request"),
        ({"request": None}, "not a request"),
        ([], "must hold messages"),
        ([1, 2], "must hold messages"),
        (BODY["messages"][0], "a single message"),
        ({"messages": "Hello"}, '"messages" must be a list'),
        ({"request": BODY, "status": "OK"}, '"status"'),
        ({"request": BODY, "response": 7}, '"response"'),
        ({"request": BODY, "headers": "a: b"}, '"headers"'),
        ({"request": BODY, "path": 7}, '"path"'),
    ],
)
def test_a_record_of_no_known_form_is_named(record, cause, read):
    exchanges, (notice,) = read(record)
    assert (exchanges, notice.source, notice.broken) == ([], "log:1", True)
    assert cause in notice.cause


@pytest.mark.parametrize(
    "messages",
    [
        [{"type": "human", "content": "Hi"}, {"type": "ai", "content": "Hello"}],
        [{"from": "human", "value": "Hi"}],
        [{"role": "user", "text": "Hi"}],
        [{"role": "user", "parts": [{"type": "text", "text": "Hi"}]}],
        [{"role": "user", "content": "Hi"}, {"sender": "bot", "content": "Hello"}],
    ],
)
@pytest.mark.parametrize("key", ["messages", "input", "contents", None])
def test_a_list_in_another_programs_form_is_never_a_request(check, messages, key):
    result = check({key: messages} if key else messages)
    assert (result.status, result.turns) == (2, [])


def test_a_response_in_another_programs_form_is_a_fault(read):
    found, (notice,) = read({"request": {"input": "Hi"}, "response": {"answer": "Hello"}})
    assert (found, notice.broken, '"response"' in notice.cause) == ([], True, True)


CONTENTS = [
    {"role": role, "parts": [{"text": words}]}
    for role, words in [("user", "Never use emojis."), ("model", "Right."), ("user", "Hi"), ("model", "Hi 🙂")]
]


@pytest.mark.parametrize("record", [CONTENTS, {"contents": CONTENTS}])
def test_geminis_contents_are_a_request_and_can_be_unrolled(check, record):
    assert [turn["protocol"] for turn in check(record).turns] == ["gemini"]
    assert [turn["codes"] for turn in check(record, "--unroll").turns] == [set(), {"rule-broken"}]


@pytest.mark.parametrize("name", ["promptFeedback", "prompt_feedback"])
def test_a_prompt_that_gemini_blocked_is_a_turn(check, name):
    request = {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}
    result = check({"request": request, "response": {name: {"block_reason": "SAFETY"}}})
    assert (len(result.turns), result.stderr) == (1, "")


def test_geminis_stream_may_be_recorded_as_a_list(check):
    chunks = [{"candidates": [{"content": CONTENTS[3]}]}, {"candidates": [{"finishReason": "STOP"}]}]
    assert check({"request": {"contents": CONTENTS[:3]}, "response": chunks}).codes == {"rule-broken"}
