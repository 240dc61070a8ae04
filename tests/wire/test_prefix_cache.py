import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.model.context import Api
from rotgauge.wire import Reader, reader
from rotgauge.wire.prefix_cache import SHORTEST_BODY
from tests.builders import Dialogue

HISTORY = [{"role": "user", "content": f"{number} " + "word " * 400} for number in range(20)]
OPEN = json.dumps({"model": "m", "messages": HISTORY}).encode()[:-2]
MORE = b'{"role": "user", "content": "more"}'


def seen(context):
    return context and (context.model, context.stream, [(m.digest, m.role, m.blocks) for m in context.messages])


@pytest.fixture
def scanned(monkeypatch):
    lengths, split = [], reader._split
    monkeypatch.setattr(reader, "_split", lambda api, body: lengths.append(len(body)) or split(api, body))
    return lengths


def test_only_the_new_end_of_a_long_history_is_scanned(api, scanned):
    warm, dialogue = Reader(1 << 24), Dialogue(api, "Be brief.", tools=["find"])
    for message in HISTORY:
        dialogue.user(message["content"])
    warm.request(api, dialogue.encode())
    for turn in range(4):
        body = dialogue.assistant(f"Answer {turn}").user(f"Question {turn}").encode()
        context = warm.request(api, body)
        assert scanned[-1] < 3000
        assert seen(context) == seen(Reader(0).request(api, body))


@pytest.mark.parametrize(("size", "whole"), [(SHORTEST_BODY - 1, True), (SHORTEST_BODY, False)])
def test_a_short_body_is_scanned_whole(scanned, size, whole):
    warm, body = Reader(1 << 24), json.dumps({"messages": HISTORY[:10]}).encode().ljust(size)
    first, second = warm.request(Api.CHAT, body), warm.request(Api.CHAT, body)
    assert (scanned[-1] == size) is whole
    assert seen(first) == seen(second)


def test_messages_that_left_the_cache_are_read_again():
    small = Reader(80_000)
    small.request(Api.CHAT, OPEN + b"]}")
    body = OPEN + b"," + MORE + b"]}"
    assert small.stats.bytes == 0
    assert seen(small.request(Api.CHAT, body)) == seen(Reader(0).request(Api.CHAT, body))


PIECES = [b",", b"," + MORE, b"," + json.dumps(HISTORY[-1]).encode(), b",1", b",11", b',"\\ud800"', b" "]
ENDS = [b"]}", b"]", b'],"stream":true}', b'],"messages":null}', b'],"messages":[%b,1]}' % MORE, b'],"x":[%b]}' % MORE]
ENDS.append(b'],"messages":[%b]}' % json.dumps(HISTORY[-1]).encode())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.lists(st.sampled_from(PIECES), max_size=3), st.sampled_from(ENDS)), max_size=4))
def test_what_was_read_before_never_changes_a_reading(endings):
    warm = Reader(1 << 24)
    for pieces, end in [([], b"]}"), *endings]:
        body = OPEN + b"".join(pieces) + end
        assert seen(warm.request(Api.CHAT, body)) == seen(Reader(0).request(Api.CHAT, body))


def test_an_edit_of_the_history_is_seen():
    warm = Reader(1 << 24)
    warm.request(Api.CHAT, OPEN + b"]}")
    assert warm.request(Api.CHAT, OPEN.replace(b'"1 word', b'"1 ward') + b"]}").messages[1].text.startswith("1 ward")
