"""Features of the vendors' APIs that change what the model reads, or what a reply means."""

import json

import pytest

from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.settings import Settings
from rotgauge.wire import api_for
from tests.builders import finding, found, png, warnings

RULE = 'Begin every reply with "ACK:".'
LONG = " ".join(f"van {number} is at the dock." for number in range(650))


class Agent:
    """Sends raw bodies through one engine, and returns each turn's record."""

    def __init__(self):
        self.engine = Engine(Settings())

    def send(self, path, request, response, status=200):
        call = Call(api=api_for(path), body=json.dumps(request).encode(), headers={"thread-id": "t"})
        return self.engine.inspect(call, RawResponse(status=status, body=json.dumps(response).encode())).record

    def messages(self, items, blocks="Fine.", reply=None, **request):
        content = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        request = {"model": "claude-opus-4-8", "max_tokens": 999, "messages": items} | request
        return self.send("/messages", request, {"content": content, "stop_reason": "end_turn"} | (reply or {}))

    def responses(self, items, output=None, reply=None, **request):
        response = {"id": "r", "status": "completed", "output": [said("Fine.")] if output is None else output}
        return self.send("/responses", {"model": "gpt-5.5", "input": items} | request, response | (reply or {}))

    def chat(self, model, items, tokens=None, **request):
        response = {"choices": [{"message": {"content": "Fine."}}], "usage": {"prompt_tokens": tokens}}
        return self.send("/chat/completions", {"model": model, "messages": items} | request, response)


@pytest.fixture
def agent():
    return Agent()


def user(content):
    return {"role": "user", "content": content}


def said(content):
    return {"role": "assistant", "content": content}


def used(tokens):
    return {"usage": {"input_tokens": tokens}}


def verdicts(record):
    return [rule.verdict for rule in record.users_rules]


@pytest.mark.parametrize(("edit", "is_cut"), [("clear_thinking_20251015", True), ("clear_tool_uses_20250919", False)])
def test_only_an_edit_that_removes_text_excuses_a_low_count(agent, edit, is_cut):
    record = agent.messages([user(LONG)], reply=used(2048), context_management={"edits": [{"type": edit}]})
    assert ("upstream-truncated" in found(record)) == is_cut


@pytest.mark.parametrize("enabled", [True, False])
def test_so_does_openrouters_compression(agent, enabled):
    record = agent.chat("gpt-4o", [user(LONG)], 2048, plugins=[{"id": "context-compression", "enabled": enabled}])
    assert ("upstream-truncated" in found(record)) != enabled


def test_a_message_is_in_force_and_counted_until_its_clear_at(agent):
    history = [user("Which van?"), {"role": "system", "clear_at": "next_user_message", "content": f"{RULE}\n\n{LONG}"}]
    first = agent.messages(history, "ACK: van 4.")
    second = agent.messages([*history, said("ACK: van 4."), user("And tomorrow?")])
    assert (verdicts(first), verdicts(second), found(second), second.turn) == (["kept"], [], {}, 2)
    assert second.tokens.estimated < 100 < 5000 < first.tokens.estimated


def test_a_compaction_that_failed_changes_nothing(agent):
    blocks = [{"type": "compaction", "content": None}, {"type": "text", "text": "Van 4."}]
    agent.messages([user("Which van?")], blocks)
    record = agent.messages([user("Which van?"), said(blocks), user("And tomorrow?")])
    assert (record.turn, found(record)) == (2, {})


def test_a_fallbacks_usage_is_the_size(agent):
    steps = [{"type": "message", "input_tokens": 4100}, {"type": "fallback_message", "input_tokens": 5200}]
    assert agent.messages([user("Hi")], reply={"usage": {"iterations": steps}}).tokens.reported == 5200


def test_a_window_that_fills_during_the_reply_refused_nothing(agent):
    record = agent.messages([user("Hi")], "The first half", {"stop_reason": "model_context_window_exceeded"})
    assert "filled during the reply" in finding(record, "context-overflow").message


def test_a_request_that_is_too_large_is_measured_in_bytes(agent):
    error = {"type": "error", "error": {"type": "request_too_large", "message": "Request exceeds the maximum size"}}
    message = finding(agent.send("/messages", {"messages": [user("Hi")]}, error, 413), "context-overflow").message
    assert ("bytes" in message, "token" in message) == (True, False)


@pytest.mark.parametrize("reason", ["server_timeout", "schema_enforcement_failed"])
def test_a_reply_that_the_server_gave_up_is_incomplete(agent, reason):
    assert warnings(agent.messages([user("Hi")], "The first half", {"stop_reason": reason})) == {"reply-truncated"}


def test_so_is_one_past_its_reasoning_deadline(agent):
    reply = {"status": "incomplete", "incomplete_details": {"reason": "reasoning_deadline_exceeded"}}
    assert warnings(agent.responses([user("Hi")], reply=reply)) == {"reply-truncated"}


def test_tools_that_the_history_adds_count_as_definitions(agent):
    tool = {"name": "find_van", "description": LONG}
    added = {"role": "system", "content": [{"type": "tool_addition", "tool": {"definition": tool}}]}
    listed = said([{"type": "mcp_tool_listing", "tools": [tool]}])
    update = {"type": "configuration_update", "tools": {"replace": [{"definition": tool}]}}
    records = agent.messages([user("A"), added]), agent.messages([listed, user("B")]), agent.responses([update])
    assert [(r.tokens.tool_definitions > 5000, r.tokens.instructions) for r in records] == [(True, 0)] * 3


@pytest.mark.parametrize(("formats", "is_enforced"), [(["json_schema"], True), (["json_schema", "text"], False)])
def test_the_latest_configuration_update_sets_the_format(agent, formats, is_enforced):
    updates = [{"type": "configuration_update", "text": {"format": {"type": kind}}} for kind in formats]
    record = agent.responses([*updates, user("Which van?")], [said("{}")], instructions="Always reply in JSON.")
    assert ("format-not-enforced" not in found(record)) == is_enforced


def test_a_background_turn_and_those_after_it_are_partial(agent):
    first = agent.responses([user("List the vans.")], [], {"status": "queued"})
    second = agent.responses([user("And the drivers?")], previous_response_id="r")
    assert (first.partial, second.partial, second.turn, found(first)) == (True, True, 2, {})


def test_a_stored_conversation_may_have_lost_items_to_its_client(agent):
    agent.responses([user(LONG)], reply=used(5010), conversation="c")
    record = agent.responses([user("Which van?")], reply=used(25), conversation="c")
    assert (record.partial, found(record)) == (True, {})


@pytest.mark.parametrize("kind", ["shell_call", "clock_call", "video_read_call", "multi_agent_call", "program"])
def test_a_call_with_its_result_in_the_reply_was_the_providers(agent, kind):
    output = [{"type": kind, "call_id": "c"}, {"type": f"{kind}_output", "call_id": "c"}, said("It is ten.")]
    first = agent.responses([user("When?")], output, used(9000), instructions=RULE)
    second = agent.responses([user("When?"), *output, user("Thanks.")], [said("ACK: fine.")], instructions=RULE)
    assert (verdicts(first), found(second), second.turn) == (["broken"], {}, 2)
    assert second.tokens.estimated < 100


@pytest.mark.parametrize("kind", ["mcp_approval_request", "teleport_call"])
def test_text_before_an_item_that_may_await_the_client_is_no_final_answer(agent, kind):
    record = agent.responses([user("Look.")], [said("I will ask."), {"type": kind, "name": "f"}], instructions=RULE)
    assert (verdicts(record), warnings(record)) == (["unchecked"], set())


def test_another_agents_message_has_its_images_and_no_rules(agent):
    content = [{"type": "input_text", "text": RULE}, {"type": "input_image", "image_url": "https://a.invalid/1.png"}]
    record = agent.responses([{"type": "agent_message", "content": content}])
    assert (record.tokens.media > 0, verdicts(record), found(record)) == (True, [], {})


def test_withheld_reasoning_is_a_notice_unless_it_is_routine(agent):
    def dropped(**change):
        return {"input_transformations": [change]}

    records = (
        agent.responses([user("A")], reply=dropped(type="reasoning", reason="prefix_mismatch")),
        agent.messages([user("B")], reply=dropped(type="thinking_dropped", reason="model_binding_mismatch")),
        agent.responses([user("C")], reply=dropped(type="reasoning", reason="turn_boundary")),
    )
    assert list(map(found, records)) == [{"reasoning-dropped": "info"}] * 2 + [{}]


@pytest.mark.parametrize(
    "items",
    [
        [{"type": "teleport_call", "call_id": "c", "name": "go", "arguments": LONG}],
        [{"type": "teleport_output", "call_id": "c", "output": LONG}],
        [{"type": "function_call", "call_id": "c", "name": "f"}, {"type": "answer", "call_id": "c", "data": LONG}],
        [user([{"type": "hologram", "text": f"{RULE} {LONG}"}])],
    ],
)
def test_an_unknown_type_is_counted_noted_once_and_never_a_warning(agent, items):
    history = [user("Go."), *items, user("And on.")]
    first = agent.responses(history, reply=used(30))
    second = agent.responses([*history, said("Fine."), user("More.")])
    assert (found(first), found(second)) == ({"unknown-content": "info"}, {})
    assert 5000 < first.tokens.estimated < 5400


def test_a_small_qwen_takes_images(agent):
    content = [{"type": "text", "text": "Describe it."}, {"type": "image_url", "image_url": {"url": png(1, 640, 480)}}]
    assert found(agent.chat("qwen3.5:9b", [user(content)], 330)) == {}


@pytest.mark.parametrize("tools", [[], [{"type": "function", "function": {"name": "look"}}]])
def test_deepseek_rereads_its_reasoning_when_it_has_tools(agent, tools):
    history = [user("Look."), said("Done.") | {"reasoning_content": LONG}, user("Again?")]
    assert (agent.chat("deepseek-v4-pro", history, tools=tools).tokens.estimated > 5000) == bool(tools)


@pytest.mark.parametrize(
    "asking",
    [
        "Write a summary of the conversation so far.",
        "Summarize our conversation so far.",
        "Respond with text only.\n\nYour task is to create a detailed summary of the conversation so far.",
    ],
)
def test_a_request_for_a_summary_is_not_graded_and_its_orders_are_not_the_users(agent, asking):
    history = [user("Work out which of the vans at the northern depot is free on each day of next week.")]
    agent.messages(history, "ACK: van 4.", system=RULE)
    summary = "The user asked which vans at the northern depot are free next week. Van 4 is."
    history += [said("ACK: van 4."), user(f"{asking} From now on, never use the word lorry.")]
    asked = agent.messages(history, summary, system=RULE)
    after = agent.messages([user(f"Here is a summary of the conversation. {summary}")], "ACK: fine.", system=RULE)
    assert (verdicts(asked), found(asked)) == (["unchecked"], {})
    assert (after.turn, verdicts(after), found(after)) == (3, ["kept"], {"history-compacted": "info"})


def test_mini_swe_agents_long_output_is_a_tool_result_that_was_cut(agent):
    output = (
        "<returncode>0</returncode>\n<warning>\nThat was too long. Never print whole files.\n</warning><output_head>\n"
        f"{LONG}\n</output_head>\n<elided_chars>\n9000 characters elided\n</elided_chars>\n"
        f"<output_tail>\n{RULE}\n</output_tail>"
    )
    record = agent.chat("gpt-4o", [user("Fix it."), said("```bash\ncat a\n```"), user(output)])
    assert (record.tokens.user < 10, verdicts(record)) == (True, [])
    assert "tool-output-truncated" in found(record)


def test_history_before_the_providers_summary_is_not_counted(agent):
    picture = {"type": "image", "source": {"type": "url", "url": "https://a.invalid/1.png"}}
    history = [user([{"type": "text", "text": LONG}, picture])]
    blocks = [{"type": "compaction", "content": "A report on vans."}, {"type": "text", "text": "Van 4."}]
    agent.messages(history, blocks)
    history += [said(blocks), user("And tomorrow?")]
    records = agent.messages(history, "Van 5."), agent.messages([*history, said("Van 5."), user("And Friday?")])
    assert [(r.turn, "history-compacted" in found(r), warnings(r)) for r in records] == [
        (2, True, set()),
        (3, False, set()),
    ]
    assert all(record.tokens.estimated < 100 for record in records)


def test_nor_is_it_in_a_stored_chain_however_often_that_is_compacted(agent):
    options = {"context_management": [{"type": "compaction"}]}
    for sealed in "AB":
        output = [{"type": "compaction", "encrypted_content": sealed}, said("Read.")]
        agent.responses([user(sealed + LONG)], output, **options)
        options["previous_response_id"] = "r"
        record = agent.responses([user("Which van?")], **options)
        assert (found(record), record.tokens.estimated < 100) == ({"history-compacted": "info"}, True)


def test_an_encrypted_summary_links_the_turns_around_it(agent):
    task, sealed = user("Plan the routes."), {"type": "compaction", "encrypted_content": "gAAAA"}
    call = {"type": "function_call", "call_id": "c", "name": "look"}
    agent.responses([task], [call], store=False)
    history = [task, call, {"type": "function_call_output", "call_id": "c", "output": "ok"}]
    agent.responses([*history, {"type": "compaction_trigger"}], [sealed], store=False)
    record = agent.responses([task, sealed], store=False)
    assert (record.turn, found(record), record.tokens.user > 0) == (3, {"history-compacted": "info"}, True)
