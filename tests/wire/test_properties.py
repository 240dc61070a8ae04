import json
import re

from hypothesis import given
from hypothesis import strategies as st

from rotgauge.model.context import Api, Kind
from rotgauge.model.reply import Stop
from rotgauge.scripted import Say, ToolCall, render
from rotgauge.wire import read_reply, spans, sse
from tests.builders import Dialogue, png
from tests.wire.invariants import check_reply, check_request, check_stream, end_of
from tests.wire.reading import read

APIS = st.sampled_from(Api)
TRAPS = ["data: [DONE]\n\n", "\nevent: error\n\n", "\u2028", "\x85", "\r", '"', "\\", "😀", " ", "]", "}", ","]
TEXTS = st.lists(st.sampled_from(TRAPS) | st.text(max_size=5), max_size=5).map(lambda parts: f"a{''.join(parts)}z")
CALLS = st.builds(ToolCall, st.just("search"), st.fixed_dictionaries({"q": TEXTS}), st.just("call_1"))
SAYS = st.builds(Say, TEXTS, st.just(()) | st.tuples(CALLS), input_tokens=st.integers(1, 10**7), id=st.just("1"))
ODD = st.sampled_from([None, True, -1, 10**30, 1.5, float("nan"), "", "\ud83d", [], {}, [[]], [{}], {"type": []}])
NEWLINES = st.sampled_from([b"\n", b"\r\n"])


def gist(reply):
    return (
        reply.text,
        reply.stop,
        reply.usage,
        [b.text for m in reply.messages for b in m.blocks if b.kind is Kind.TOOL_CALL],
    )


def streamed(api, say):
    return b"".join(render(api, say, stream=True))


def spoiled(value, data):
    """With one member, at any depth, of a wrong type."""
    if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 9)) == 9:
        return data.draw(ODD)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = spoiled(value[key], data)
    return value


@given(
    APIS, SAYS, NEWLINES, st.sampled_from([b"", b"\xef\xbb\xbf"]), st.sampled_from([b"", b": ping\n\n"]), st.booleans()
)
def test_a_stream_reads_as_its_whole_reply_however_it_is_spelled(api, say, newline, mark, comment, raw):
    events = render(api, say, stream=True)
    if raw:
        respell = lambda found: json.dumps(json.loads(found[0]), ensure_ascii=False).encode()  # noqa: E731
        events = [re.sub(rb"\{.*", respell, event).replace(b"data: ", b"data:", 1) for event in events]
    reply = read_reply(api, 200, mark + comment.join([b"", *events]).replace(b"\n", newline))
    assert reply.text == say.text
    assert gist(reply) == gist(read_reply(api, 200, render(api, say)[0]))


@given(APIS.filter(lambda api: api is not Api.GEMINI), SAYS, NEWLINES, st.integers(3, 300))
def test_the_end_is_seen_in_the_last_chunk_whatever_the_model_says(api, say, newline, size):
    """Gemini's stream has no closing event, so its clients read on to the end of the body."""
    stream = streamed(api, say).replace(b"\n", newline)
    assert end_of(stream, size) == (len(stream) - 1) // size * size


@given(APIS, TEXTS, st.data())
def test_a_stream_that_is_cut_in_its_text_is_broken_and_invents_nothing(api, text, data):
    stream = streamed(api, Say(f"{text} LAST", id="1"))
    reply = read_reply(api, 200, stream[: data.draw(st.integers(0, stream.index(b"LAST")))])
    assert reply.stop is Stop.BROKEN
    assert f"{text} ".startswith(reply.text)


@given(
    st.lists(
        st.sampled_from(
            [b"data:", b"data: [DONE]", b"event: error", b"\n", b"\r", b"{}", b"1", b",", b"[", b"]", b"\xff"]
        )
    ),
    st.integers(2, 9),
)
def test_any_lines_give_events_and_one_end(pieces, size):
    check_stream(b"".join(pieces), size)


@given(APIS, SAYS, st.booleans(), st.sampled_from([200, 400, 499]), st.data())
def test_a_reply_with_a_wrong_value_is_read(api, say, stream, status, data):
    events = render(api, say, stream)
    at = data.draw(st.integers(0, len(events) - 1))
    events[at] = re.sub(rb"\{.*", lambda found: json.dumps(spoiled(json.loads(found[0]), data)).encode(), events[at])
    check_reply(api, status, b"".join(events))


@given(APIS, st.data())
def test_a_request_with_a_wrong_value_or_byte_is_read_or_refused(api, data):
    dialogue = Dialogue(api, "Be brief.", tools=["search"]).user("Look", [png(1)]).tool("search", "Found")
    body = dialogue.encode()
    at = data.draw(st.integers(0, len(body) - 1))
    check_request(api, body[:at] + data.draw(st.binary(max_size=2)) + body[at + 1 :])
    check_request(api, json.dumps(spoiled(dialogue.body(), data)).encode())


@given(
    APIS,
    st.lists(TEXTS, min_size=1, max_size=3),
    st.booleans(),
    st.sampled_from([None, 2]),
    st.sampled_from([1, float("nan")]),
)
def test_a_request_keeps_its_texts_however_it_is_spelled(api, texts, escaped, indent, temperature):
    """NaN, which Python's clients can send, takes the slower splitter."""
    dialogue = Dialogue(api, temperature=temperature)
    for text in texts:
        dialogue.user(text)
    body = json.dumps(dialogue.body(), ensure_ascii=escaped, indent=indent).encode()
    assert [message.text for message in read(api, body).messages] == texts
    assert json.dumps(json.loads(spans.join_members(spans.members(body)))) == json.dumps(dialogue.body())


@given(st.lists(st.fixed_dictionaries({"delta": TEXTS}), min_size=1, max_size=4), st.sampled_from([None, 1]))
def test_an_event_may_take_several_lines(events, indent):
    written = ("".join(f"data: {line}\n" for line in json.dumps(e, indent=indent).split("\n")) for e in events)
    assert sse.events("\n".join(written).encode()) == events
