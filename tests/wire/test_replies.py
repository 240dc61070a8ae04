import json

import pytest

from rotgauge.model.context import Api, Kind
from rotgauge.model.reply import Stop, Usage
from rotgauge.scripted.replies import Say, ToolCall, history_items, render
from rotgauge.wire import error_body, read_reply
from tests.wire.reading import blocks, delta, stream

CALLS = (ToolCall("find", {"z": "żółw", "a": [1]}), ToolCall("list"))


def answer(api, body, status=200):
    return read_reply(api, status, body if isinstance(body, bytes) else json.dumps(body).encode())


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("say", "stop"),
    [
        (Say("Dzień dobry 🎉\u2028to you", input_tokens=50), Stop.END),
        (Say("Looking.", CALLS, input_tokens=50), Stop.TOOL_CALLS),
        (Say(calls=CALLS, input_tokens=50), Stop.TOOL_CALLS),
        (Say("Half a", cut_off=True, input_tokens=50), Stop.LENGTH),
    ],
)
def test_a_reply_equals_its_copy_in_a_history(api, streamed, say, stop):
    reply = answer(api, b"".join(render(api, say, streamed)))
    assert [block for message in reply.messages for block in message.blocks] == blocks(api, *history_items(api, say))
    assert (reply.stop, reply.usage.input, reply.text) == (stop, 50, say.text)
    assert say.id in reply.id


def test_a_stream_cut_at_any_byte_is_broken_until_it_says_why_it_stopped(api):
    body = b"".join(render(api, Say("One two"), stream=True))
    replies = [answer(api, body[:end]) for end in range(len(body) + 1)]
    marker = {
        Api.CHAT: b'"stop"',
        Api.RESPONSES: b'"response.completed"',
        Api.MESSAGES: b'"end_turn"',
        Api.GEMINI: b'"STOP"',
    }[api]
    whole = body.index(b"\r" if api is Api.GEMINI else b"\n", body.index(marker))
    assert {reply.stop for reply in replies[:whole]} == {Stop.BROKEN}
    assert {reply.stop for reply in replies[whole:]} == {Stop.END}
    assert replies[whole - 1].text == ("One " if api is Api.GEMINI else "One two")


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_events_are_split_on_cr_and_lf_alone(end):
    body = ': ping\n\ndata: {"choices":\ndata: [{"delta":{"content":"a\u2028b\x85c"}}]}\n\ndata:[DONE]\n\n'
    reply = answer(Api.CHAT, body.encode().replace(b"\n", end))
    assert (reply.text, reply.stop) == ("a\u2028b\x85c", Stop.END)


def test_a_character_split_between_events():
    assert answer(Api.CHAT, stream(delta(content="\ud83c"), delta("stop", content="\udf89 \ud83c"))).text == "🎉 \ufffd"


def test_calls_with_no_index_and_other_choices():
    calls = [delta(tool_calls=[{"id": name, "function": {"name": name, "arguments": "{}"}}]) for name in "ab"]
    other = {"choices": [{"index": 1, "delta": {"content": "second sample"}}]}
    reply = answer(Api.CHAT, stream(*calls, other, delta("stop")))
    assert (reply.tools_called, reply.text, reply.stop) == (("a", "b"), "", Stop.TOOL_CALLS)


def test_inline_reasoning_is_not_the_answer():
    reply = answer(Api.CHAT, stream(delta("stop", content="<think>Hm.</think>\n\nYes.")))
    assert [(b.kind, b.text) for b in reply.messages[0].blocks] == [(Kind.REASONING, "Hm."), (Kind.TEXT, "Yes.")]


def test_a_refusal():
    assert answer(Api.CHAT, stream(delta("stop", refusal="No."))).stop is Stop.REFUSAL


def test_output_that_the_last_event_leaves_out():
    item = {"type": "response.output_item.done", "item": {"type": "message", "content": "Yes."}}
    reply = answer(Api.RESPONSES, stream(item, {"type": "response.completed", "response": {"id": "r", "output": []}}))
    assert (reply.text, reply.stop, reply.id) == ("Yes.", Stop.END, "r")


@pytest.mark.parametrize(
    ("given", "read"), [("120", 120), ("-1", None), ("1e3", None), ("²", None), ("9" * 13, None), ("9" * 5000, None)]
)
def test_usage_may_be_written_as_strings(api, given, read):
    body = {"status": "completed", "usage": {"prompt_tokens": given, "input_tokens": given}}
    body["usageMetadata"] = {"promptTokenCount": given}
    assert answer(api, body).usage.input == read


def test_anthropics_usage_adds_the_cache_and_is_cumulative():
    usage = {"input_tokens": 2, "cache_read_input_tokens": 1500, "cache_creation_input_tokens": 90, "output_tokens": 1}
    last = {"input_tokens": None, "output_tokens": 7, "server_tool_use": {"web_search_requests": 1}}
    events = {"type": "message_start", "message": {"usage": usage}}, {"type": "message_delta", "usage": last}
    reply = answer(Api.MESSAGES, stream(*events))
    assert (reply.usage, reply.used_hosted_tools) == (Usage(1592, 1500, 7, cache_written=90), True)


def test_after_a_compaction_the_last_message_gives_the_size():
    steps = [{"type": "message", "input_tokens": 200}, {"type": "compaction", "input_tokens": 55_000}]
    reply = answer(Api.MESSAGES, {"content": [{"type": "compaction", "content": "S"}], "usage": {"iterations": steps}})
    assert (reply.usage.input, reply.provider_edited) == (200, True)


MAXIMUM = "This model's maximum context length is 8192 tokens. However, "
OVERFLOWS = [
    ("Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.", 9000, 8192),
    (MAXIMUM + "your messages resulted in 9000 tokens.", 9000, 8192),
    (MAXIMUM + "you requested 9500 tokens (9000 in the messages, 500 in the completion).", 9000, 8192),
    (MAXIMUM + "your request has 9000 input tokens.", 9000, 8192),
    (MAXIMUM + "you requested 9 output tokens and your prompt contains at least 8184 input tokens", None, 8192),
    ("You passed 9000 input tokens. However, the model's context length is only 8192 tokens", 9000, 8192),
    ("Your input exceeds the context window of this model.", None, None),
    ("prompt is too long: 9000 tokens > 8192 maximum", 9000, 8192),
    ("request (9000 tokens) exceeds the available context size (8192 tokens)", 9000, 8192),
    ("the prompt is longer than the context length currently available to the model", None, None),
    ("input length (9000 tokens) exceeds the model's maximum context length (8192 tokens)", 9000, 8192),
    ("Input is too long for requested model.", None, None),
    ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 9000, 8192),
    ("This model's maximum prompt length is 8192 but the request contains 9,000 tokens.", 9000, 8192),
    ("The number of tokens to keep is greater than the context length", None, None),
]


@pytest.mark.parametrize(("message", "tokens", "limit"), OVERFLOWS)
def test_overflows(api, message, tokens, limit):
    nested = {"type": "error", "error": {"message": message, "code": 400}}
    for status, body in [(400, nested), (400, [nested]), (400, {"error": message}), (200, stream(nested))]:
        reply = answer(api, body, status)
        assert (reply.stop, reply.stated_tokens, reply.stated_limit) == (Stop.OVERFLOW, tokens, limit)
        assert reply.error == message


def test_overflows_known_by_their_code():
    error = {"code": "context_length_exceeded", "message": "No."}
    for event in ({"type": "error"} | error, {"type": "response.failed", "response": {"error": error}}):
        assert answer(Api.RESPONSES, stream(event)).stop is Stop.OVERFLOW
    reply = answer(Api.CHAT, {"error": {"type": "exceed_context_size_error", "n_prompt_tokens": 9, "n_ctx": 8}}, 400)
    assert (reply.stop, reply.stated_tokens, reply.stated_limit) == (Stop.OVERFLOW, 9, 8)


@pytest.mark.parametrize(
    ("status", "body", "stop"),
    [
        (429, {"error": {"message": "Please reduce the length of the messages."}}, Stop.ERROR),
        (413, {"error": {"code": "request_too_large", "message": "Over the tokens per minute."}}, Stop.ERROR),
        (400, {"error": {"message": "max_tokens is too large"}}, Stop.ERROR),
        (502, b"<html>Bad gateway</html>", Stop.ERROR),
        (500, b"", Stop.ERROR),
        (502, b"", Stop.BROKEN),
        (499, b"", Stop.BROKEN),
        (200, b'{"id": "cut', Stop.BROKEN),
    ],
)
def test_other_failures(api, status, body, stop):
    assert answer(api, body, status).stop is stop


def test_a_reply_about_overflow_is_none(api):
    assert answer(api, b"".join(render(api, Say("prompt is too long"), stream=True))).stop is Stop.END


def test_the_proxys_own_errors(api):
    body = json.loads(error_body(api, 502, "Unreachable."))
    assert body["error"]["message"] == "Unreachable."
    assert (body.get("type") == "error") is (api is Api.MESSAGES)
