import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found

CODE = "invalid-tool-call"
SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}


def calling(name, arguments, **fields):
    return Say(calls=(ToolCall(name, arguments),), **fields)


def answered(tools, name, arguments, *history, kind="function_call"):
    """A turn on Responses, with tool definitions and arguments as they are on the wire."""
    dialogue = Dialogue(Api.RESPONSES).add(*history).user("Go.")
    dialogue.extra = {"tools": tools}
    item = {"type": kind, "call_id": "c", "name": name, "arguments": arguments}
    answer = RawResponse(status=200, body=json.dumps({"status": "completed", "output": [item]}).encode())
    return Session().engine.inspect(dialogue.call(), answer).record


def function(name="refund", schema=SCHEMA, **fields):
    return {"type": "function", "name": name, "parameters": schema, **fields}


def test_a_tool_that_was_not_offered_is_named_only_in_the_evidence(api):
    record = Session().send(Dialogue(api, tools=["search"]).user("Go."), calling("wipe_disk", {"all": True}))
    invalid = finding(record, CODE)
    assert (invalid.severity, invalid.message) == ("warning", "The reply calls a tool that the request does not offer.")
    assert invalid.evidence[0].quote == 'wipe_disk {"all":true}'


@pytest.mark.parametrize(("query", "level"), [("boots", None), (7, "warning")])
def test_arguments_are_tested_against_the_schema(api, query, level):
    record = Session().send(Dialogue(api, tools=["search"]).user("Go."), calling("search", {"query": query}))
    assert found(record).get(CODE) == level


def test_the_place_in_the_schema_is_evidence():
    invalid = finding(answered([function()], "refund", '{"amount": "ten"}'), CODE)
    assert invalid.message == "The reply calls a tool with arguments that break its schema."
    assert "properties/amount/type" in invalid.evidence[1].quote


def test_arguments_that_are_not_json():
    assert finding(answered([function()], "refund", '{"amount": 1'), CODE).message.endswith("are not JSON.")


def test_a_log_without_definitions_and_a_cut_reply_are_left_alone(api):
    assert CODE not in found(Session().send(Dialogue(api).user("Go."), calling("search", {})))
    cut = calling("search", {"query": 7}, cut_off=True)
    assert CODE not in found(Session().send(Dialogue(api, tools=["search"]).user("Go."), cut))


@pytest.mark.parametrize(
    ("tools", "name", "arguments"),
    [
        ([{"type": "custom", "name": "patch", "format": {"type": "grammar"}}], "patch", "*** Begin Patch"),
        ([{"type": "custom", "name": "note"}], "note", "plain words"),
        ([function(defer_loading=True)], "other", "{}"),
        ([function(), {"type": "tool_search"}], "other", "{}"),
        ([{"type": "namespace", "name": "shop", "tools": [function()]}], "shop.refund", '{"amount": 1}'),
        ([function(), {"type": "namespace", "tools": [function(schema={"type": "object"})]}], "refund", "{}"),
        ([{"type": "computer_use_preview"}], "computer", "{}"),
        ([function(schema={"type": "object", "required": "amount"})], "refund", "{}"),
        ([function(schema={"type": "object", "$ref": "#/nowhere"})], "refund", "{}"),
        ([function(schema={"properties": {"a": {"type": "string", "nullable": True}}})], "refund", '{"a": null}'),
        ([function(schema={"properties": {"a": {"pattern": "^(a|aa)+$"}}})], "refund", f'{{"a": "{"a" * 90}!"}}'),
    ],
)
def test_what_cannot_be_judged_is_left_alone(tools, name, arguments):
    assert CODE not in found(answered(tools, name, arguments))


def test_tools_may_come_in_the_history():
    more = {"type": "additional_tools", "tools": [function("cancel")]}
    assert CODE not in found(answered([function()], "cancel", "{}", more))
    assert CODE in found(answered([function()], "cancel", "{}"))
