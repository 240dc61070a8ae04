import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found, png

CODE = "upstream-truncated"
PROSE = "The tenant shall keep the garden in good order. "  # ten tokens


def is_cut(dialogue, reported, **settings):
    return CODE in found(Session(**settings).send(dialogue.copy(), Say("Fine.", input_tokens=reported)))


def test_what_ollama_does(api):
    record = Session().send(Dialogue(api, model="qwen3:8b").user(PROSE * 4000), Say("Hm.", input_tokens=16387))
    cut = finding(record, CODE)
    assert cut.severity == "error"
    assert "read 16,387" in cut.message
    assert "context length of 32,768" in cut.message
    assert record.truncations == ("upstream",)


@pytest.mark.parametrize(
    ("sentences", "reported", "expected"),
    [
        (500, 2990, True),
        (500, 3750, True),
        (500, 3990, True),
        (500, 4020, False),
        (500, 4096, True),
        (500, 4095, False),
        (420, 4096, False),
        (50, 90, True),
        (50, 110, False),
        (500, 0, False),
        (500, None, False),
    ],
)
def test_the_ratio_and_the_gap(api, sentences, reported, expected):
    assert is_cut(Dialogue(api, model="gpt-4o").user(PROSE * sentences), reported) is expected


@pytest.mark.parametrize(("counts", "cut"), [((3000, 3900, 3850), [3]), ((2100, 2800, 3850), [])])
def test_a_count_that_stops_growing_is_not_another_tokenizer(api, counts, cut):
    session, dialogue = Session(), Dialogue(api, model="local")
    for sentences, count in zip((300, 100, 150), counts, strict=True):
        session.send(dialogue.user(PROSE * sentences), Say(f"Read {sentences}.", input_tokens=count))
    assert [record.turn for record in session.records if CODE in found(record)] == cut


@pytest.mark.parametrize(("reported", "expected"), [(2990, True), (3010, False)])
def test_an_unknown_tokenizer_is_allowed_more(api, reported, expected):
    assert is_cut(Dialogue(api, model="local").user(PROSE * 500), reported) is expected


@pytest.mark.parametrize(("share", "expected"), [(0.75, True), (0.9, False)])
def test_a_quarter_is_missing_after_the_counts_agreed(api, share, expected):
    session, dialogue = Session(), Dialogue(api, model="local")
    session.send(dialogue.user(PROSE * 100), Say("I have read the lease.", input_tokens=1020))
    record = session.send(dialogue.user(PROSE * 900), Say("Read.", input_tokens=int(10_000 * share)))
    assert (CODE in found(record)) is expected


@pytest.mark.parametrize(
    ("image", "reported", "level"),
    [
        (png(1, 1024, 1024), 25, "warning"),
        (png(1, 1024, 1024), 300, None),
        (png(1, 64, 64), 15, None),
        ("https://cdn.example/a.png", 25, None),
    ],
)
def test_no_room_for_an_image_that_the_model_could_see(api, image, reported, level):
    record = Session().send(Dialogue(api).user("What is this?", [image]), Say("A cat.", input_tokens=reported))
    assert found(record).get(CODE) == level


@pytest.mark.parametrize("model", [None, "house-model"])
@pytest.mark.parametrize(("growth", "expected"), [(40, True), (800, False)])
def test_an_image_that_is_dropped_from_a_long_context(api, model, growth, expected):
    session, dialogue = Session(), Dialogue(api, model=model).user(PROSE * 2000)
    session.send(dialogue, Say("I have read the lease.", input_tokens=24_000), upstream_host="gateway.example")
    dialogue.user("And this plan?", [png(1, 1024, 1024)])
    record = session.send(dialogue, Say("A garden.", input_tokens=24_000 + growth), upstream_host="gateway.example")
    assert (CODE in found(record)) is expected


def test_the_server_cut_the_user_message_and_then_missed_it(api):
    error = Say("no user query found in messages", status=500)
    assert found(Session().send(Dialogue(api).user("Go."), error)) == {CODE: "error"}
    assert found(Session().send(Dialogue(api, "Be kind.").assistant("Hello."), error)).get("request-failed") == "info"


def test_a_tokenizer_made_for_russian(api):
    dialogue = Dialogue(api, model="local").user("Арендатор обязан содержать сад в порядке. " * 500)
    size = Session().send(dialogue.copy()).tokens.estimated
    assert not is_cut(dialogue, size * 55 // 100)
    assert is_cut(dialogue, size // 4)


@pytest.mark.parametrize(
    ("api", "usage"),
    [
        (Api.MESSAGES, {"input_tokens": 2, "cache_read_input_tokens": 5000}),
        (Api.CHAT, {"prompt_tokens": 2, "prompt_tokens_details": {"cached_tokens": 5000}}),
        (Api.CHAT, {"prompt_tokens": 3500, "prompt_tokens_details": {"cached_tokens": 1500}}),
    ],
)
def test_cached_tokens_were_read(api, usage):
    reply = {"type": "message", "content": [], "stop_reason": "end_turn", "usage": usage}
    reply["choices"] = [{"message": {"role": "assistant", "content": "Fine."}, "finish_reason": "stop"}]
    call = Dialogue(api).user(PROSE * 500).call()
    record = Session().engine.inspect(call, RawResponse(status=200, body=json.dumps(reply).encode())).record
    assert record.tokens.reported
    assert CODE not in found(record)


@pytest.mark.parametrize(
    ("api", "asked"),
    [
        (Api.RESPONSES, {"truncation": "auto"}),
        (Api.MESSAGES, {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}),
    ],
)
def test_editing_that_the_client_asked_for(api, asked):
    assert not is_cut(Dialogue(api, **asked).user(PROSE * 500), 500)


def test_what_a_remedy_added_was_sent_too():
    dialogue = Dialogue(Api.CHAT, "Be kind.").user("Hello.")
    assert is_cut(dialogue, 20, remedy=["remind"], remind_when="always", reminder=PROSE * 100)
    assert not is_cut(dialogue, 20)


def asks_about(api, model, image):
    return Dialogue(api, model=model).user("What does this screenshot show?", [image])


def test_an_image_that_a_local_server_dropped(api):
    dialogue = asks_about(api, "my-model:1b", png(1, 1024, 768))
    record = Session().send(dialogue, Say("A cat.", input_tokens=42), upstream_host="127.0.0.1:11434")
    assert "no room for the request's 1 image" in finding(record, CODE).message
    assert record.truncations == ("upstream",)


@pytest.mark.parametrize(
    ("model", "host", "image", "reported"),
    [
        ("my-model:1b", "localhost", png(1, 1024, 768), 42 + 64),
        ("my-model:1b", "localhost", png(1, 64, 64), 20),
        ("my-model:1b", "localhost", "https://cdn.example/a.png", 20),
        ("my-model:1b", "gateway.example", png(1, 1024, 768), 20),
        ("llava:7b", "localhost", png(1, 1024, 768), 20),
    ],
)
def test_an_image_that_may_be_cheap_or_not_counted(api, model, host, image, reported):
    record = Session().send(asks_about(api, model, image), Say("A cat.", input_tokens=reported), upstream_host=host)
    assert CODE not in found(record)
