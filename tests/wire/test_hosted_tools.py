import copy

import pytest

from rotgauge.wire import UnsafeEdit, remove_hosted_tools

OWN = {"type": "function", "name": "look"}
MCP = {"type": "mcp", "server_label": "orders", "server_url": "https://orders.invalid"}
CODE = {"type": "code_execution_20260120", "name": "code_execution"}
QUESTION = {"role": "user", "content": "Refund order 17."}


def without(**request):
    request = copy.deepcopy(request)
    remove_hosted_tools(request)
    return request


def addition(**tool):
    return {"type": "tool_addition", "tool": tool}


@pytest.mark.parametrize(
    "tool",
    [
        {"name": "look", "input_schema": {}},
        {"type": "browser_toolset_20260801"},
        {"type": "computer_toolset_20260801"},
        {"type": "wait_20261101", "name": "wait"},
        {"type": "shell"},
        {"type": "shell", "environment": {"type": "local"}},
        {"type": "video_read", "execution": "client"},
        {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"},
    ],
)
def test_the_clients_tools_stay(tool):
    request = {"tools": [tool]}
    assert not remove_hosted_tools(request)
    assert request == {"tools": [tool]}


@pytest.mark.parametrize(
    "tool",
    [
        MCP,
        CODE,
        {"type": "shell", "environment": {"type": "container_auto"}},
        {"type": "video_read", "execution": "server"},
        {"type": "web_search_2025_08_26"},
        {"type": "programmatic_tool_calling"},
    ],
)
def test_the_providers_tools_go_wherever_they_are_declared(tool):
    assert without(tools=[tool, OWN]) == {"tools": [OWN]}
    for kind in ("additional_tools", "tool_search_output"):
        assert without(input=[{"type": kind, "tools": [OWN, tool]}]) == {"input": [{"type": kind, "tools": [OWN]}]}
    for key in ("add", "replace"):
        update = {"type": "configuration_update", "tools": {key: [{"definition": tool}, {"definition": OWN}]}}
        assert without(input=[update])["input"][0]["tools"] == {key: [{"definition": OWN}]}
    added = [addition(type="tool_definition", definition=each) for each in (tool, OWN)]
    assert without(messages=[{"role": "system", "content": added}])["messages"][0]["content"] == added[1:]
    summary = {"type": "compaction", "content": "So far.", "tool_changes": added}
    sent = without(messages=[{"role": "assistant", "content": [summary]}])
    assert sent["messages"][0]["content"][0]["tool_changes"] == added[1:]


def test_what_only_added_or_named_such_a_tool_goes_with_it():
    update = {"type": "configuration_update", "tools": {"add": [{"definition": MCP}]}}
    assert without(input=[update, QUESTION]) == {"input": [QUESTION]}
    named = [addition(type="tool_reference", name="code_execution"), addition(type="mcp_toolset_reference")]
    sent = without(
        tools=[CODE, OWN | {"allowed_callers": [CODE["type"]]}],
        messages=[QUESTION, {"role": "system", "content": named}],
    )
    assert sent == {"tools": [OWN], "messages": [QUESTION]}


def test_options_that_turn_a_tool_on_go():
    sent = without(multi_agent={"enabled": True}, search_parameters={}, plugins=[{"id": "web"}, {"id": "other"}])
    assert sent == {"plugins": [{"id": "other"}]}


def test_a_stored_history_cannot_bring_its_own_tools():
    assert without(previous_response_id="r")["tool_choice"] == "none"
    allowed = {"type": "allowed_tools", "mode": "auto", "tools": [OWN]}
    assert without(previous_response_id="r", tools=[OWN | {"parameters": {}}])["tool_choice"] == allowed


APPROVAL = {"type": "mcp_approval_response", "approval_request_id": "a", "approve": True}


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"tools": [{"type": "computer_farm_20270101"}]}, "unknown type 'computer_farm'"),
        ({"tools": [{"google_search": {}}]}, "unknown type 'google_search'"),
        ({"messages": [{"content": [addition(definition={"type": "drone"})]}]}, "unknown type 'drone'"),
        ({"input": [APPROVAL]}, "approves a call"),
        ({"thread": {"type": "continue", "previous_message_id": "m"}}, "stored thread"),
    ],
)
def test_what_might_still_run_is_refused(request_, reason):
    with pytest.raises(UnsafeEdit, match=reason):
        remove_hosted_tools(request_)


def test_an_approval_that_was_carried_out_is_history():
    items = [APPROVAL, {"type": "mcp_call", "approval_request_id": "a"}]
    assert without(input=items) == {"input": items}
