import json

import pytest

from rotgauge.wire import model_in

CALL = {"type": "tool_use", "input": {"model": "inner", "more": [{"model": "deeper"}]}}
HISTORY = [{"role": "assistant", "content": [CALL, {"type": "text", "text": 'Set "model": "quoted".'}]}]
TOOLS = [{"name": "ask", "input_schema": {"properties": {"model": {"type": "string"}}}}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["gpt-4.1", 'a "quoted" näme'])
@pytest.mark.parametrize("place", range(5))
def test_the_model_is_the_request_s_own_wherever_it_stands(place, name, indent):
    fields = [("messages", HISTORY), ("tools", TOOLS), ("user", "model"), ("stream", True)]
    for kept in (fields, fields[:1], fields[:2]):
        body = json.dumps(dict([*kept[:place], ("model", name), *kept[place:]]), indent=indent)
        assert model_in(body.encode(), "/v1/messages") == name


@pytest.mark.parametrize("body", [json.dumps({"messages": HISTORY}).encode(), b"", b"{}", b"[]", b'{"model":3}'])
def test_a_request_may_name_no_model(body):
    assert model_in(body, "/v1/messages") == ""
