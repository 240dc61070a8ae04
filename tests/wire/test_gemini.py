import json

import pytest

from rotgauge.model.context import Api, Kind
from rotgauge.model.reply import Stop, Usage
from rotgauge.wire import Reader, api_for, error_body, gemini, guess_api, read_reply
from tests.builders import Dialogue, Session, png, warnings

DATA = png(1, 960, 540).split(",")[1]
IMAGE = {"inlineData": {"mimeType": "image/png", "data": DATA}}


def read(*contents, path="", **fields):
    return Reader(1 << 20).request(Api.GEMINI, json.dumps({"contents": contents, **fields}).encode(), path)


def said(role, *parts):
    return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def call(name, **more):
    return {"functionCall": {"name": name, "args": {}, **more}}


def result(name, response, **more):
    return {"functionResponse": {"name": name, "response": response, **more}}


def chunk(*parts, **candidate):
    return {"candidates": [{"content": said("model", *parts), **candidate}]}


def as_events(*chunks):
    return "".join(f"data: {json.dumps(one)}\r\n\r\n" for one in chunks).encode()


def as_array(*chunks):
    return json.dumps(chunks, indent=2).encode()


def ids(context):
    return [[block.call_id for block in message.blocks] for message in context.messages]


@pytest.mark.parametrize(
    ("path", "model", "stream"),
    [
        ("/v1beta/models/gemini-2.5-pro:generateContent", "gemini-2.5-pro", False),
        ("/v1/models/gemini-3-pro%3AstreamGenerateContent?alt=sse", "gemini-3-pro", True),
        (
            "/v1beta1/projects/p/locations/l/publishers/google/models/gemini-3-pro:generateContent",
            "gemini-3-pro",
            False,
        ),
    ],
)
def test_the_path_names_the_model(path, model, stream):
    context = read(said("user", "Hi"), path=path)
    assert (api_for(path), context.model, context.stream) == (Api.GEMINI, model, stream)


@pytest.mark.parametrize("verb", ["", ":countTokens", ":embedContent", ":predict", ":batchGenerateContent"])
def test_other_verbs_are_no_turns(verb):
    assert api_for(f"/v1beta/models/gemini-3-pro{verb}") is None


def test_a_recorded_body_may_name_its_model():
    assert guess_api({"contents": []}) is Api.GEMINI
    assert read(model="models/gemini-3-pro").model == "gemini-3-pro"


def test_snake_case_and_lists_of_one_read_the_same():
    body = {
        "system_instruction": {"role": "user", "parts": {"text": "Be brief."}},
        "contents": {"parts": {"inline_data": {"mime_type": "image/png", "data": DATA.replace("/", "_")}}},
        "tools": {"function_declarations": {"name": "f", "parameters": {"type": "OBJECT"}}, "google_search": {}},
        "tool_config": {"function_calling_config": {"mode": "any"}},
        "generation_config": {"max_output_tokens": "9", "response_mime_type": "application/json"},
    }
    context = Reader(1 << 20).request(Api.GEMINI, json.dumps(body).encode())
    assert (context.preamble.role, context.preamble.text) == ("system", "Be brief.")
    assert context.messages[0].blocks == read(said("user", IMAGE)).messages[0].blocks
    tools = [(tool.name, tool.schema, tool.hosted) for tool in context.toolbox.tools]
    assert tools == [("f", {"type": "object"}, False), ("google_search", None, True)]
    assert (context.forces_tool, context.max_output, context.json_mode) == (True, 9, True)


def test_each_kind_of_part():
    parts = [
        {"text": "Hm.", "thought": True},
        {"text": "", "thoughtSignature": "c2ln"},
        {"executableCode": {"code": "print(1)"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "no"}},
        {"fileData": {"mimeType": "application/pdf", "fileUri": "files/a"}},
        {"hologram": {"text": "new"}},
    ]
    blocks = read(said("model", *parts)).messages[0].blocks
    assert [(block.kind, block.hosted, block.failed, block.unknown) for block in blocks] == [
        (Kind.REASONING, False, False, False),
        (Kind.TOOL_CALL, True, False, False),
        (Kind.TOOL_RESULT, True, True, False),
        (Kind.FILE, False, False, False),
        (Kind.OTHER, False, False, True),
    ]


@pytest.mark.parametrize(
    ("response", "text", "failed"),
    [
        ({"output": "a\nb"}, "a\nb", False),
        ({"error": "No such file"}, "No such file", True),
        ({"error": {"code": 5}}, '{"error":{"code":5}}', True),
        ({"rows": 2, "error": None}, '{"error":null,"rows":2}', False),
    ],
)
def test_a_functions_response(response, text, failed):
    (block,) = read(said("user", result("f", response))).messages[0].blocks
    assert (block.text, block.failed) == (text, failed)


def test_calls_pair_by_name_and_order_whatever_ids_the_client_added():
    results = result("b", {}, id="x"), result("a", {}, id="y"), result("a", {}, parts=[IMAGE])
    context = read(said("model", call("a"), call("a", id="z"), call("b")), said("user", *results))
    assert ids(context) == [["a#1", "a#2", "b#1"], ["b#1", "a#1", "a#2", "a#2"]]


@pytest.mark.parametrize("steps", [1, 40])
def test_a_reply_in_chunks_is_one_message_and_results_may_come_one_by_one(steps):
    contents = []
    for n in range(steps):
        contents += [said("model", f"Step {n}. "), said("model", "Lo"), said("model", "oking.", call("a", n=n))]
        contents += [said("model", call("a")), *(said("user", result("a", {"n": n, "k": k})) for k in (1, 2))]
    context = read(*contents, systemInstruction={"parts": [{"text": "Be brief."}]})
    assert ids(context) == [[None, "a#1", "a#2"], [], [], [], ["a#1"], ["a#2"]] * steps
    assert context.messages[-6].text == f"Step {steps - 1}. Looking."


def test_a_history_of_chunks_is_not_parsed_again_on_each_turn(monkeypatch):
    session, dialogue, parsed = Session(), Dialogue(Api.GEMINI, "Be brief.").user("Go."), []

    def step(n):
        return dialogue.assistant(f"Step {n} ").assistant("is next. ").tool("read", f"Page {n}", {"page": n})

    for n in range(200):
        step(n)
    for n in range(200, 205):
        session.send(step(n), None)
    parse = gemini.read_message
    monkeypatch.setattr(gemini, "read_message", lambda *given: parsed.append(1) or parse(*given))
    for n in range(205, 210):
        session.send(step(n), None)
    assert 0 < len(parsed) / 5 < len(dialogue.items) / 10


@pytest.mark.parametrize(("fields", "expected"), [({}, {"orphaned-tool-call"}), ({"cachedContent": "c/1"}, set())])
def test_a_results_call_may_be_in_the_cached_content(fields, expected):
    assert warnings(Session().send(Dialogue(Api.GEMINI, **fields).result("read", "Page 1"))) == expected


def test_an_images_own_resolution_comes_before_the_requests():
    sharp = IMAGE | {"mediaResolution": {"level": "MEDIA_RESOLUTION_ULTRA_HIGH"}}
    context = read(said("user", IMAGE, sharp), generationConfig={"mediaResolution": "MEDIA_RESOLUTION_LOW"})
    assert [(b.image.detail, b.image.width) for b in context.messages[0].blocks] == [("low", 960), ("ultra_high", 960)]


@pytest.mark.parametrize("form", [as_events, as_array])
def test_a_stream_is_put_together(form):
    counts = {"prompt": 100, "cachedContent": 60, "candidates": 7, "thoughts": 30}
    last = chunk(call("a"), finishReason="STOP") | {"usageMetadata": {f"{k}TokenCount": n for k, n in counts.items()}}
    other = chunk("Another candidate", index=1)
    stream = form(chunk({"text": "Hm.", "thought": True}), chunk("Zaż"), other, chunk("ółć"), last)
    reply = read_reply(Api.GEMINI, 200, stream)
    assert [block.text for block in reply.messages[0].blocks] == ["Hm.", "Zażółć", "{}"]
    assert (reply.stop, reply.usage) == (Stop.TOOL_CALLS, Usage(100, 60, 37))
    cut = read_reply(Api.GEMINI, 200, stream[: stream.index(b"functionCall")])
    assert (cut.stop, cut.text) == (Stop.BROKEN, "Zażółć")


@pytest.mark.parametrize(
    ("body", "stop"),
    [
        (chunk("a", finishReason="MAX_TOKENS"), Stop.LENGTH),
        (chunk(finishReason="IMAGE_SAFETY"), Stop.REFUSAL),
        ({"promptFeedback": {"blockReason": "OTHER"}}, Stop.REFUSAL),
        (chunk(finishReason="MALFORMED_FUNCTION_CALL"), Stop.ERROR),
        (chunk("a", finishReason="SOMETHING_NEW"), Stop.OTHER),
    ],
)
def test_why_a_reply_stopped(body, stop):
    forms = json.dumps(body).encode(), as_events(body), as_array(body)
    assert {read_reply(Api.GEMINI, 200, form).stop for form in forms} == {stop}


def test_an_error_in_the_middle_of_a_stream():
    error = {"error": {"code": 503, "message": "Overloaded.", "status": "UNAVAILABLE"}}
    bare = as_events(chunk("a")) + json.dumps(error, indent=2).encode()
    replies = [
        read_reply(Api.GEMINI, 200, s) for s in (as_events(chunk("a"), error), as_array(chunk("a"), error), bare)
    ]
    assert {(reply.stop, reply.error, reply.text) for reply in replies} == {(Stop.ERROR, "Overloaded.", "a")}


@pytest.mark.parametrize("form", [b"%b", b"[%b]"])
def test_an_overflow(form):
    message = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
    reply = read_reply(Api.GEMINI, 400, form % error_body(Api.GEMINI, 400, message))
    assert (reply.stop, reply.stated_tokens, reply.stated_limit) == (Stop.OVERFLOW, 1_200_000, 1_048_576)
