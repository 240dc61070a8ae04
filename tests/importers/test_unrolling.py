import json

from rotgauge.model.reply import Stop
from rotgauge.scripted import Say, ToolCall
from rotgauge.wire import read_reply
from tests.builders import Dialogue


def test_each_reply_is_a_turn_with_the_request_that_it_answered(api, read):
    calls = (ToolCall("search"), ToolCall("open"))
    dialogue = Dialogue(api, "Be kind.", tools=["search", "open"]).user("Look it up.")
    sent = [dialogue.body()]
    dialogue.assistant(Say("Looking.", calls)).result(calls[0].id, "a").result(calls[1].id, "b")
    sent.append(dialogue.body())
    dialogue.assistant("Found it.")

    exchanges, _ = read(dialogue.body(), unroll=True)

    assert [json.loads(exchange.call.body) for exchange in exchanges] == sent
    replies = [read_reply(api, exchange.answer.status, exchange.answer.body) for exchange in exchanges]
    assert [(reply.text, reply.tools_called, reply.stop, reply.usage.input) for reply in replies] == [
        ("Looking.", ("search", "open"), Stop.TOOL_CALLS, None),
        ("Found it.", (), Stop.END, None),
    ]


def test_a_request_left_at_the_end_is_a_turn_with_the_recorded_response(api, read):
    body = Dialogue(api, "Be kind.").user("One").add({"role": "assistant", "content": "Yes."}).user("Two").body()
    first, last = read(body, unroll=True)[0]
    assert read_reply(api, 200, first.answer.body).text == "Yes."
    assert (json.loads(last.call.body), last.answer) == (body, None)
    _, last = read({"request": body, "status": 500}, unroll=True)[0]
    assert last.answer.status == 500


def test_an_input_that_is_plain_text_is_one_turn(read):
    (exchange,), _ = read({"model": "m", "input": "Hello"}, unroll=True)
    assert json.loads(exchange.call.body) == {"model": "m", "input": "Hello"}
