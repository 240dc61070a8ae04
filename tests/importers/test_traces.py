import base64
import gzip
import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

PROMPT = "You fix bugs.\n\n- Never run `pip install`."
TRACE = "ab" * 16


def conversation(*commands):
    """Each turn's messages and reply, as Chat Completions has them."""
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": "Fix the basket in the shop."}]
    for command in commands:
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        reply = {"role": "assistant", "content": None, "tool_calls": [{"id": command, "function": function}]}
        yield list(messages), reply
        messages += [reply, {"role": "tool", "tool_call_id": command, "content": f"{command} gave this. " * 5}]


TURNS = list(conversation("ls", "pip install rich", "cat a.py", "cat b.py"))


def with_parts(message):
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
    else:
        parts = [{"type": "text", "content": message["content"]}] if message["content"] else []
    calls = [{"type": "tool_call", "id": call["id"]} | call["function"] for call in message.get("tool_calls", ())]
    return {"role": message["role"], "parts": parts + calls}


def structured(messages, reply):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.system_instructions": [{"type": "text", "content": PROMPT}],
        "gen_ai.input.messages": [with_parts(message) for message in messages[1:]],
        "gen_ai.output.messages": [with_parts(reply)],
        "gen_ai.usage.input_tokens": 40 * len(messages),
    }


def gen_ai(messages, reply):
    return {k: json.dumps(v) if isinstance(v, list) else v for k, v in structured(messages, reply).items()}


def flattened(prefix, messages, inner="", call="{}"):
    found = {}
    for at, message in enumerate(messages):
        start = f"{prefix}.{at}.{inner}"
        found |= {start + name: message[name] for name in ("role", "content", "tool_call_id") if message.get(name)}
        for one in message.get("tool_calls", ()):
            found[f"{start}tool_calls.0.{call.format('id').replace('function.', '')}"] = one["id"]
            found |= {f"{start}tool_calls.0.{call.format(name)}": value for name, value in one["function"].items()}
    return found


def older_gen_ai(messages, reply):
    own = {
        "llm.request.type": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.prompt_tokens": 40 * len(messages),
    }
    return own | flattened("gen_ai.prompt", messages) | flattened("gen_ai.completion", [reply])


def openinference(messages, reply):
    form = "message.", "tool_call.function.{}"
    own = {"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o", "llm.token_count.prompt": 40 * len(messages)}
    return own | flattened("llm.output_messages", [reply], *form) | flattened("llm.input_messages", messages, *form)


def response(messages, reply):
    return {
        "choices": [{"message": reply, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 40 * len(messages)},
    }


def with_bodies(messages, reply):
    bodies = {"input.value": {"model": "gpt-4o", "messages": messages}, "output.value": response(messages, reply)}
    return {name: json.dumps(body) for name, body in bodies.items()} | openinference(messages, reply)


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(member) for member in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(number, attributes, **more):
    start = (1_760_000_000 + number) * 10**9
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 5 * 10**8)}
    return {"traceId": TRACE, "spanId": f"{number + 1:016x}", "attributes": pairs(attributes)} | times | more


def spans(form, turns=TURNS):
    return [span(number, form(*turn)) for number, turn in enumerate(turns)]


def export(listed, resources="resourceSpans", scopes="scopeSpans", members="spans"):
    return {resources: [{"resource": {"attributes": pairs({"service.name": "shop"})}, scopes: [{members: listed}]}]}


def lines(*documents):
    return "\n".join(map(json.dumps, documents))


def summary(result):
    return [(turn["turn"], turn["partial"], turn["tokens"], turn["codes"]) for turn in result.turns]


@pytest.fixture
def on_the_wire(check):
    wire = [{"request": {"model": "gpt-4o", "messages": m}, "response": response(m, reply)} for m, reply in TURNS]
    seen = summary(check(wire))
    assert [codes for *_, codes in seen] == [set(), {"rule-broken"}, set(), set()]
    return seen


@pytest.mark.parametrize("form", [gen_ai, structured, older_gen_ai, openinference, with_bodies])
def test_a_trace_gives_what_the_same_traffic_gives(check, on_the_wire, form):
    result = check(export(spans(form)))
    assert (summary(result), result.stderr) == (on_the_wire, "")
    assert (result.turns[0]["agent"], result.turns[0]["model"]) == ("shop", "gpt-4o")


def in_base64(one):
    return one | {name: base64.b64encode(bytes.fromhex(one[name])).decode() for name in ("traceId", "spanId")}


def on_an_event(one):
    return one | {"attributes": [], "events": [{"name": "details", "attributes": one["attributes"]}]}


def as_logs(listed):
    bare = [one | {"attributes": one["attributes"][:2]} for one in listed]
    logs = [{name: one[name] for name in ("traceId", "spanId", "attributes")} for one in listed]
    return lines(export(logs, "resourceLogs", "scopeLogs", "logRecords"), {"resourceMetrics": []}, export(bare))


@pytest.mark.parametrize(
    "saved",
    [
        lambda listed: lines(*(export([one]) for one in reversed(listed))),
        lambda listed: lines(export(listed), export(listed[2:])),
        lambda listed: export([in_base64(one) for one in listed], "batches", "instrumentationLibrarySpans"),
        lambda listed: {"trace": export(listed)},
        lambda listed: export([on_an_event(one) for one in listed]),
        as_logs,
    ],
    ids=["lines-out-of-order", "sent-twice", "tempo", "tempo-v2", "events", "logs"],
)
def test_how_spans_were_exported_changes_nothing(check, on_the_wire, saved):
    result = check(saved(spans(gen_ai)))
    assert (summary(result), result.stderr) == (on_the_wire, "")


@pytest.mark.parametrize("inner", [gen_ai, lambda *_: {"gen_ai.operation.name": "chat"}], ids=["content", "none"])
def test_a_call_that_two_layers_traced_is_one_turn(check, on_the_wire, inner):
    nested = [one | {"parentSpanId": one["spanId"], "spanId": "f" + one["spanId"][1:]} for one in spans(inner)]
    result = check(export(spans(with_bodies) + nested))
    assert (summary(result), result.stderr) == (on_the_wire, "")


def shortened(form, limit):
    return lambda *turn: {name: v[:limit] if isinstance(v, str) else v for name, v in form(*turn).items()}


def capped(keep):
    def cut(number, turn):
        attributes = list(openinference(*turn).items())
        kept = keep(attributes)
        return span(number, dict(kept), droppedAttributesCount=len(attributes) - len(kept))

    return [cut(number, turn) for number, turn in enumerate(TURNS)]


@pytest.mark.parametrize(
    "cut",
    [
        spans(shortened(gen_ai, 600)),
        spans(shortened(with_bodies, 80)),
        capped(lambda attributes: attributes[:20]),
        capped(lambda attributes: attributes[1:3] + attributes[3:][-17:]),
    ],
    ids=["json-cut-short", "texts-cut-short", "newest-dropped", "oldest-dropped"],
)
def test_a_history_that_the_tracer_cut_is_partial_and_no_loss(check, cut):
    result = check(export(cut))
    assert (len(result.turns), result.turns[-1]["partial"], result.codes - {"rule-broken"}) == (4, True, set())
    assert result.turns[-1]["tokens"]["reported"] == 320
    assert "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" in result.stderr


def test_calls_that_are_named_by_their_items_still_have_their_results(check):
    def codes(*items):
        messages = [*TURNS[0][0]]
        for item in items:
            call = {"id": item, "function": {"name": "bash", "arguments": json.dumps({"command": item})}}
            asked = {"role": "assistant", "content": None, "tool_calls": [call]}
            messages.append({"role": "tool", "tool_call_id": item, "content": item} if "call_" in item else asked)
        return check(export([span(0, gen_ai(messages, TURNS[0][1]))])).codes

    assert codes("fc_a", "call_1", "fc_b", "fc_c", "call_2", "call_3") == set()
    assert codes("call_1", "fc_b", "call_2") == codes("fc_a", "fc_b", "call_2") == {"orphaned-tool-call"}
    assert codes("other", "call_1") == {"orphaned-tool-call"}


def test_a_history_that_the_agent_cut_is_a_loss(check):
    messages, reply = TURNS[3]
    result = check(export(spans(gen_ai, [*TURNS[:3], (messages[:2] + messages[3:], reply)])))
    assert "orphaned-tool-call" in result.turns[3]["codes"]


def test_a_reply_that_was_cut_short_breaks_no_rule(check):
    messages = [{"role": "system", "content": 'End every reply with "DONE".'}, {"role": "user", "content": "Hi"}]
    turn = [(messages, {"role": "assistant", "content": "word " * 40 + "DONE"})]
    assert check(export(spans(shortened(with_bodies, 100), turn))).codes == set()


def test_hidden_images_are_not_one_image_sent_twice(check):
    image = {"type": "image_url", "image_url": {"url": "__REDACTED__"}}
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": [image, image]}]}
    result = check(export([span(0, {"openinference.span.kind": "LLM", "input.value": json.dumps(body)})]))
    assert (result.turns[0]["partial"], result.codes) == (True, set())


@pytest.mark.parametrize("first", [0, 1])
def test_a_chain_of_stored_responses_is_whole_if_the_trace_has_its_start(check, first):
    def chained(number, messages, reply):
        new = gen_ai([messages[0], messages[-1]], reply) | {"gen_ai.response.id": f"r{number}"}
        return span(number, new | ({"gen_ai.request.previous_response.id": f"r{number - 1}"} if number else {}))

    result = check(export([chained(number, *turn) for number, turn in enumerate(TURNS)][first:]))
    assert ({turn["partial"] for turn in result.turns}, result.codes) == ({bool(first)}, {"rule-broken"})


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("BadRequestError: Error code: 400 - This model's maximum context length is 10 tokens.", "context-overflow"),
        ("401 invalid key", "request-failed"),
        ("Connection error.", "request-failed"),
    ],
)
def test_an_error_status_is_a_failed_turn(check, message, code):
    failed = span(0, gen_ai(*TURNS[0]), status={"code": "STATUS_CODE_ERROR", "message": message})
    assert check(export([failed])).codes == {code}


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"gen_ai.operation.name": "chat"}, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ({"openinference.span.kind": "LLM", "input.value": "__REDACTED__"}, "OPENINFERENCE_HIDE_INPUTS"),
        ({"gen_ai.operation.name": "chat", "gen_ai.input.messages": '[{"role": "us'}, "LENGTH_LIMIT"),
        ({"gen_ai.operation.name": "embeddings"}, "no span has the attributes of a call to a model"),
    ],
)
def test_a_trace_with_nothing_to_check_says_why(check, attributes, cause):
    result = check(export([span(0, attributes)]))
    assert (result.status, result.turns, cause in result.stderr) == (2, [], True)


@pytest.mark.parametrize("saved", [bytes, gzip.compress, lambda data: len(data).to_bytes(4) + data])
@pytest.mark.parametrize("count", [0, 100])
def test_a_trace_in_protobuf_is_refused_by_name(read, saved, count):
    trace = ParseDict(export([in_base64(one) for one in spans(gen_ai)] * count), TracesData())
    exchanges, (notice,) = read(saved(trace.SerializeToString()))
    assert (exchanges, "protobuf. Export it as JSON" in notice.cause) == ([], True)


def test_the_proxys_own_spans_are_left_out(check, on_the_wire):
    own = [span(10 + at, gen_ai(m[-1:] * 2, reply) | {"rotgauge.turn.id": "t"}) for at, (m, reply) in enumerate(TURNS)]
    result = check(export(spans(gen_ai) + own))
    assert summary(result) == on_the_wire
    assert "rotgauge's own" in result.stderr
