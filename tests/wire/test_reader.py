import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.model.context import Api, Kind, Role
from rotgauge.wire import Reader, api_for, guess_api, read_reply
from tests.builders import Dialogue
from tests.wire.reading import blocks, read, stream


def test_a_tool_loop_reads_the_same_in_every_api(api):
    dialogue = Dialogue(api, "Be brief.", tools=["find"]).user("Hi").tool("find", "two rows", {"q": 1})
    context = read(api, dialogue.body())
    everything = [b for m in filter(None, (context.preamble, *context.messages)) for b in m.blocks]
    assert [(b.kind, b.text) for b in everything] == [
        (Kind.TEXT, "Be brief."),
        (Kind.TEXT, "Hi"),
        (Kind.TOOL_CALL, '{"q":1}'),
        (Kind.TOOL_RESULT, "two rows"),
    ]
    assert everything[2].call_id == everything[3].call_id is not None
    (tool,) = context.toolbox.tools
    assert (tool.name, tool.description, tool.schema["type"]) == ("find", "Runs find.", "object")


def test_a_resent_history_shares_its_facts(api):
    reader, dialogue = Reader(1 << 20), Dialogue(api, "Be brief.", tools=["find"]).user("Hi")
    first = reader.request(api, dialogue.encode())
    second = reader.request(api, dialogue.assistant("Hello").user("More").encode())
    assert second.messages[0].facts is first.messages[0].facts
    assert second.messages[0].blocks == first.messages[0].blocks
    assert second.preamble is None or second.preamble.facts is first.preamble.facts
    assert second.toolbox is first.toolbox


@pytest.mark.parametrize("odd", [b"NaN", b"1" * 30, b"1" * 5000, b"1e999", b'"\\ud83c"', b'"\xff"'])
@pytest.mark.parametrize("field", [b"seed", b"metadata"])
def test_json_that_msgspec_refuses_gives_the_same_messages(odd, field):
    listed = b'"messages" : [ {"role":"user", "content":"\xc5\xbc"} ]'
    context = read(Api.CHAT, b'{"%s":%s,\n%s}' % (field, odd, listed))
    assert context.messages[0].text == "ż"
    assert context.messages[0].digest == read(Api.CHAT, b"{%s}" % listed).messages[0].digest


def test_half_a_surrogate_pair_is_replaced(api):
    assert read(api, Dialogue(api).user("a\ud83c b🎉").body()).messages[0].text == "a\ufffd b🎉"


@pytest.mark.parametrize("body", [b"", b"hello", b"[]", b"{}", b'{"messages":3}', b'{"messages":[', b"[" * 5000])
def test_what_is_no_request(api, body):
    assert read(api, body) is None


@pytest.mark.parametrize("depth", [200, 450, 900, 5000])
def test_deep_nesting_never_raises(depth):
    nested = b'{"type":"tool_result","content":[' * depth + b"]}" * depth
    context = read(Api.MESSAGES, b'{"messages":[{"role":"user","content":[%s]}]}' % nested)
    assert context is None or len(context.messages) == 1
    assert read_reply(Api.MESSAGES, 200, b'{"content":[%s]}' % nested).status == 200


WORDS = st.sampled_from(
    """type role content text user assistant tool image image_url source data url tool_use tool_result tool_calls
    function name arguments id output message function_call shell_call_output mcp_call tools document choices delta
    index usage error code response item status content_block_delta content_block_start response.completed format
    finish_reason stop_reason iterations edits namespace""".split()  # noqa: SIM905
)
VALUES = st.recursive(
    WORDS | st.none() | st.integers(-1, 2) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
    max_leaves=15,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.dictionaries(WORDS, VALUES, max_size=6))
def test_values_of_any_type_are_read(value):
    fields = ("tool_choice", "system", "instructions", "metadata", "text", "response_format", "conversation")
    for api in Api:
        items = [value, {"role": "user", "content": [value]}, 7]
        body = dict.fromkeys(fields, value) | {"messages": items, "input": items, "contents": items, "tools": [value]}
        assert len(read(api, body).messages) == 3
        for answer in (json.dumps(value).encode(), stream(value, {"choices": [value]})):
            assert read_reply(api, 200, answer).status == 200
            assert read_reply(api, 400, answer).status == 400


SCHEMA = {"type": "object"}


@pytest.mark.parametrize(
    ("api", "extra", "field", "expected"),
    [
        (Api.CHAT, {"stream": True}, "stream", True),
        (Api.CHAT, {"max_tokens": 9, "max_completion_tokens": 0}, "max_output", 0),
        (Api.CHAT, {"response_format": {"type": "json_object"}}, "json_mode", True),
        (Api.CHAT, {"response_format": {"type": "text"}}, "json_mode", False),
        (Api.CHAT, {"response_format": {"json_schema": {"schema": SCHEMA}}}, "output_schema", SCHEMA),
        (Api.CHAT, {"tool_choice": "required"}, "forces_tool", True),
        (Api.CHAT, {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto"}}}, "forces_tool", False),
        (Api.CHAT, {"user": "u1", "prompt_cache_key": "project"}, "client_id", None),
        (Api.RESPONSES, {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}}, "output_schema", SCHEMA),
        (Api.RESPONSES, {"conversation": {"id": "conv_1"}}, "stored_conversation", "conv_1"),
        (Api.RESPONSES, {"previous_response_id": "resp_1"}, "previous_response", "resp_1"),
        (Api.RESPONSES, {}, "may_be_continued", True),
        (Api.RESPONSES, {"store": False}, "may_be_continued", False),
        (Api.RESPONSES, {"truncation": "auto"}, "provider_edits", True),
        (Api.MESSAGES, {"tool_choice": {"type": "any"}}, "forces_tool", True),
        (Api.MESSAGES, {"tool_choice": {"type": "auto"}}, "forces_tool", False),
        (Api.MESSAGES, {"output_config": {"format": {"type": "json_schema"}}}, "json_mode", True),
        (Api.MESSAGES, {"thread": {"type": "continue", "previous_message_id": "m"}}, "previous_response", "m"),
        (Api.MESSAGES, {"context_management": {"edits": [{"type": "x"}]}}, "provider_edits", True),
        (Api.MESSAGES, {"metadata": {"user_id": '{"device_id":"d","session_id":"s1"}'}}, "client_id", "s1"),
        (Api.MESSAGES, {"metadata": {"user_id": "user_a_account_b_session_0123-4567"}}, "client_id", "0123-4567"),
        (Api.MESSAGES, {"metadata": {"user_id": "customer-17"}}, "client_id", None),
    ],
)
def test_fields(api, extra, field, expected):
    assert getattr(read(api, Dialogue(api).user("Hi").body() | extra), field) == expected


def test_responses_input_may_be_a_string_or_absent():
    (message,) = read(Api.RESPONSES, {"input": "Hi"}).messages
    assert (message.role, message.text) == (Role.USER, "Hi")
    assert read(Api.RESPONSES, {"previous_response_id": "r"}).messages == ()


def test_claude_codes_attribution_line_is_no_instruction():
    system = [{"type": "text", "text": text} for text in ("x-anthropic-billing-header: cc_version=2;", "Be brief.")]
    assert read(Api.MESSAGES, {"system": system, "messages": []}).preamble.text == "Be brief."


def test_encrypted_data_and_credentials_are_never_text():
    server = {"type": "mcp", "authorization": "hush"}
    items = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}], "encrypted_content": "hush"},
        {"type": "compaction", "encrypted_content": "hush"},
        {"type": "additional_tools", "tools": [server]},
        {"type": "new_kind", "note": "Read me.", "encrypted_state": "hush"},
    ]
    context = read(Api.RESPONSES, {"input": items, "contents": items, "tools": [server]})
    assert [m.blocks[0].kind for m in context.messages] == [Kind.REASONING, Kind.COMPACTION, Kind.OTHER, Kind.OTHER]
    assert context.messages[3].blocks[0].text == "Read me."
    assert "hush" not in repr(context)


def test_hosted_and_failed_tools():
    call, result = blocks(Api.RESPONSES, {"type": "mcp_call", "id": "m", "name": "ask", "error": "No."})
    assert (call.hosted, result.hosted, result.failed, result.text, result.call_id) == (True, True, True, "No.", "m")
    run = {"stdout": "", "stderr": "gone", "outcome": {"type": "exit", "exit_code": 2}}
    (shell,) = blocks(Api.RESPONSES, {"type": "shell_call_output", "call_id": "s", "output": [run]})
    assert (shell.text, shell.hosted) == ("gone\nexit code 2", False)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/openai/deployments/d/chat/completions", Api.CHAT),
        ("/responses/", Api.RESPONSES),
        ("/v1/messages?beta=true", Api.MESSAGES),
        ("/v1/messages/count_tokens", None),
        ("/v1/responses/compact", None),
        ("/v1/threads/t1/messages", None),
        ("/v1/completions", None),
        ("", None),
    ],
)
def test_paths(path, expected):
    assert api_for(path) is expected


def test_the_api_of_a_body(api):
    assert guess_api(Dialogue(api).user("Hi").tool("find", "x").body()) is api
    assert guess_api(Dialogue(api, "Be brief.").user("Hi").body()) is api
