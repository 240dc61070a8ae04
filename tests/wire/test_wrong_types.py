"""Every member of a typical body, in turn, with each wrong value. Random changes seldom hit one given pair."""

import json

import pytest

from rotgauge.scripted import Say, ToolCall, render
from tests.builders import Dialogue, png
from tests.wire.invariants import check_reply, check_request

ODD = (None, True, -1, 10**30, float("nan"), "\ud83d", [[]], [{}], {"type": []})


def variants(value):
    yield from ODD
    if isinstance(value, dict):
        yield from ({**value, key: other} for key in value for other in variants(value[key]))
    elif isinstance(value, list):
        for at, member in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in variants(member))


@pytest.mark.parametrize("stream", [False, True])
def test_in_a_reply(api, stream):
    events = render(api, Say("Hi", (ToolCall("search", {"q": "x"}),), input_tokens=9), stream)
    for at, event in enumerate(events):
        prefix, brace, rest = event.partition(b"{")
        for other in variants(json.loads(brace + rest)) if brace else ():
            changed = prefix + json.dumps(other).encode() + b"\n\n"
            check_reply(api, 200, b"".join([*events[:at], changed, *events[at + 1 :]]))


def test_in_a_request(api):
    dialogue = Dialogue(api, "Be brief.", tools=["search"]).user("Look", [png(1)]).tool("search", "Found")
    for other in variants(dialogue.body()):
        check_request(api, json.dumps(other).encode())
