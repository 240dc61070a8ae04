import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.model.cost import Cost
from rotgauge.scripted.replies import Say, render
from tests.builders import NOT_GEMINI, Dialogue, Session, filler, finding, found

# A dollar for a thousand plain input tokens.
PRICES = {"*": {"input_price": 1000, "output_price": 5000, "cached_price": 100, "cache_write_price": 1250}}
USAGE = {
    Api.CHAT: {
        "prompt_tokens": 1000,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 400},
    },
    Api.RESPONSES: {
        "input_tokens": 1000,
        "output_tokens": 10,
        "input_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 400},
    },
    Api.MESSAGES: {
        "input_tokens": 100,
        "output_tokens": 10,
        "cache_read_input_tokens": 500,
        "cache_creation_input_tokens": 400,
    },
}


def send(session, dialogue, usage=None, cached=0):
    """With no `usage`, the reply reports the request's own count."""
    inspection = session.engine.begin(session.engine.read(dialogue.call()))
    usage = usage or {"prompt_tokens": inspection.tokens, "prompt_tokens_details": {"cached_tokens": cached}}
    body = json.loads(b"".join(render(dialogue.api, Say("OK")))) | {"usage": usage}
    dialogue.assistant("OK")
    return session.engine.finish(inspection, RawResponse(status=200, body=json.dumps(body).encode())).record


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_each_kind_of_token_has_its_price(api):
    record = send(Session(models=PRICES), Dialogue(api).user("Hello."), USAGE[api])
    assert record.cost == Cost(usd=0.7, input=1000, cached=500, output=10)


def test_an_hours_cache_write_costs_more():
    def usd(**more):
        return send(Session(), Dialogue(Api.MESSAGES).user("Hello."), USAGE[Api.MESSAGES] | more).cost.usd

    assert usd(cache_creation={"ephemeral_1h_input_tokens": 400}) - usd() == pytest.approx(400 * (6 - 3.75) / 1e6)


def test_cached_tokens_beside_the_prompts_are_added():
    record = send(Session(models=PRICES), Dialogue().user("Hello."), cached=1000)
    assert record.cost.input == 1000 + record.tokens.reported


def test_no_usage_or_no_price_is_no_cost():
    assert Session().send(Dialogue().user("Hello.")).cost is None
    unknown = send(Session(), Dialogue(model="prod-chat").user("Hello."), USAGE[Api.CHAT])
    assert (unknown.cost, unknown.usage.input, unknown.usage.cached) == (None, 1000, 500)


def test_tool_output_costs_its_share_of_the_input():
    record = send(Session(models=PRICES), Dialogue().user("List them.").tool("orders", filler(9000)))
    priced = finding(record, "tool-output-share")
    assert priced.usd == pytest.approx(record.tokens.tool_output / 1000)
    assert priced.message.endswith(f"It cost ${priced.usd:.2f} on this turn.")


def test_a_loop_costs_the_whole_turn():
    dialogue = Dialogue().user("Book a seat.")
    for _ in range(2):
        dialogue.tool("book", "Error: no seats")
    record = send(Session(models=PRICES), dialogue)
    assert finding(record, "repeated-failure").usd == record.cost.usd > 0


@pytest.mark.parametrize("share_cached", [0, 1])
def test_a_broken_cache_costs_what_the_cache_would_have_saved(share_cached):
    session, dialogue = Session(models=PRICES), Dialogue(system="You help with orders. It is 10:01.").user(filler(9000))
    first = send(session, dialogue)
    dialogue.system = "You help with orders. It is 10:02."
    size = first.tokens.reported + 20
    usage = {"prompt_tokens": size, "prompt_tokens_details": {"cached_tokens": size * share_cached}}
    usd = finding(send(session, dialogue.user("And now?"), usage), "cache-prefix-broken").usd
    assert usd is None if share_cached else usd == pytest.approx(size * 0.9 / 1000, rel=0.02)


def test_unused_tools_are_reported_after_ten_turns_at_the_cached_price():
    session, dialogue = Session(models=PRICES), Dialogue(tools=[f"tool_{n}" for n in range(150)])
    dialogue.user("Start.").tool("tool_0", "Fine.")
    records = [send(session, dialogue.user(f"Step {n}.")) for n in range(11)]
    assert ["unused-tools" in found(record) for record in records] == [False] * 10 + [True]
    plain = finding(records[-1], "unused-tools")
    assert "never called 149 of its 150 tools" in plain.message
    cached = send(session, dialogue.user("Last."), cached=records[-1].tokens.reported)
    assert finding(cached, "unused-tools").usd == pytest.approx(plain.usd / 10)


def test_a_few_unused_tools_are_not_reported():
    session, dialogue = Session(), Dialogue(tools=[f"tool_{n}" for n in range(20)])
    assert not any("unused-tools" in found(session.send(dialogue.user(f"Step {n}."))) for n in range(12))
