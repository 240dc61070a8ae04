import json

import pytest

from rotgauge.model.context import Api
from rotgauge.model.edits import AppendInstruction, Skip
from rotgauge.model.profile import Profile
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.wire import apply_edits
from tests.builders import NOT_GEMINI, Dialogue, png
from tests.remedies.turns import LOCAL, turn_of

GPT = Profile(name="gpt", maker="openai", late_system_role=True)
NEW_GPT = Profile(name="gpt", maker="openai", late_system_role=True, caches_at_last_message=True)
OLD_CLAUDE = Profile(name="claude", maker="anthropic", late_system_role=False)
CLAUDE = Profile(name="claude", maker="anthropic", late_system_role=True)
UNKNOWN = Profile(name="mine")
MARKER = {"type": "ephemeral", "ttl": "1h"}


def edit(dialogue, profile=LOCAL, place="auto", **fields):
    body = dialogue.encode()
    edited = apply_edits(turn_of(dialogue.api, body, profile, **fields), body, [AppendInstruction("PS", place)])
    return edited.reason if isinstance(edited, Skip) else json.loads(edited)


def items(body):
    return body.get("messages") or body["input"]


@pytest.mark.parametrize(
    ("api", "profile", "host", "place", "role"),
    [
        (Api.CHAT, GPT, None, "auto", "system"),
        (Api.CHAT, NEW_GPT, None, "auto", "developer"),
        (Api.CHAT, UNKNOWN, "mine.openai.azure.com", "auto", "system"),
        (Api.CHAT, UNKNOWN, "notopenai.com", "auto", None),
        (Api.CHAT, CLAUDE, None, "auto", None),
        (Api.CHAT, LOCAL, None, "developer", "developer"),
        (Api.CHAT, GPT, None, "merge", None),
        (Api.RESPONSES, GPT, None, "auto", "developer"),
        (Api.RESPONSES, UNKNOWN, None, "auto", None),
        (Api.RESPONSES, UNKNOWN, "api.openai.com", "auto", "developer"),
        (Api.RESPONSES, LOCAL, None, "auto", None),
        (Api.MESSAGES, CLAUDE, None, "auto", "system"),
        (Api.MESSAGES, CLAUDE, None, "developer", "system"),
        (Api.MESSAGES, OLD_CLAUDE, None, "auto", None),
        (Api.MESSAGES, GPT, None, "auto", None),
    ],
)
def test_the_place(api, profile, host, place, role):
    dialogue = Dialogue(api).user("Hi").tool("find", "rows")
    sent = items(edit(dialogue, profile, place, upstream_host=host))
    assert [item["role"] for item in sent[len(dialogue.items) :]] == ([role] if role else [])
    assert sent[:-1] == dialogue.items[: len(sent) - 1]
    assert "PS" in json.dumps(sent[-1])


def test_a_merge_keeps_a_string_a_string():
    assert items(edit(Dialogue().user('Say "hi"\\')))[-1]["content"] == 'Say "hi"\\\n\nPS'


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_a_merge_comes_after_images_and_makes_no_second_user_message(api):
    dialogue = Dialogue(api).user("See", [png(1)])
    (message,) = items(edit(dialogue))
    assert message["content"][:-1] == dialogue.items[0]["content"]
    assert message["content"][-1]["text"].strip() == "PS"


def test_a_string_input_becomes_a_list():
    sent = edit(Dialogue(Api.RESPONSES, input="Hi"), GPT)["input"]
    assert (sent[0], sent[1]["role"]) == ({"role": "user", "content": "Hi"}, "developer")


@pytest.mark.parametrize("seed", [b"1" * 30, b"NaN"])
def test_everything_else_keeps_its_bytes(seed):
    first = b'{ "content" : "\\u017c \xc5\xbc \\ud83c",\n"role":"user", "x":1.50}'
    body = b'{"seed": %s, "messages": [%s, {"role":"user","content":"\\ud83c", "n": 1e2}]}' % (seed, first)
    edited = apply_edits(turn_of(Api.CHAT, body), body, [AppendInstruction("PS")])
    assert edited == b'{"seed":%s,"messages":[%s,{"role":"user","content":"\\ud83c\\n\\nPS","n":1e2}]}' % (seed, first)


@pytest.mark.parametrize("profile", [CLAUDE, OLD_CLAUDE])
def test_an_automatic_cache_marker_stays_on_the_clients_last_block(profile):
    body = edit(Dialogue(Api.MESSAGES, cache_control=MARKER).user("Hi"), profile)
    assert body["messages"][0]["content"][0] == {"type": "text", "text": "Hi", "cache_control": MARKER}
    assert json.dumps(body).count("cache_control") == 1


def test_an_explicit_cache_marker_is_left_as_it_is():
    marked = {"type": "text", "text": "Hi", "cache_control": MARKER}
    body = edit(Dialogue(Api.MESSAGES).add({"role": "user", "content": [marked]}), OLD_CLAUDE)
    assert body["messages"][0]["content"] == [marked, {"type": "text", "text": "PS"}]


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_unsafe_in_every_api(api):
    calls = ToolCall("a"), ToolCall("b")
    waiting = Dialogue(api).user("Hi").assistant(Say(calls=calls)).result(calls[0].id, "done")
    assert "waiting" in edit(waiting)
    assert "PS" in json.dumps(edit(waiting.result(calls[1].id, "done")))
    assert "assistant" in edit(Dialogue(api).user("Hi").assistant("The answer is"))
    assert "no messages" in edit(Dialogue(api))
    assert "signs" in edit(Dialogue(api).user("Hi"), Profile(name="new", signs_prefix=True))
    assert "voids" in edit(Dialogue(api).user("Hi"), NEW_GPT, "merge")
    assert "ignores" in edit(Dialogue(api).user("Hi"), OLD_CLAUDE, "system")


def test_unsafe_on_responses():
    assert "pile up" in edit(Dialogue(Api.RESPONSES, previous_response_id="r").user("Hi"), GPT)
    assert "pile up" in edit(Dialogue(Api.RESPONSES, conversation="c").user("Hi"), GPT)
    assert "trigger" in edit(Dialogue(Api.RESPONSES).user("Hi").add({"type": "compaction_trigger"}), GPT)
    assert "assistant" in edit(Dialogue(Api.RESPONSES).user("Hi").add({"type": "reasoning"}), GPT)
    assert "cannot hold" in edit(Dialogue(Api.RESPONSES).add({"type": "computer_call_output", "output": {}}))


@pytest.mark.parametrize(
    "parts",
    [
        [{"type": "server_tool_use", "id": "s"}, {"type": "tool_use", "id": "a"}],
        [{"type": "tool_use", "id": "a", "caller": {"type": "code_execution_20260120"}}],
    ],
)
def test_unsafe_while_anthropics_own_tool_waits(parts):
    dialogue = Dialogue(Api.MESSAGES).user("Hi").add({"role": "assistant", "content": parts}).result("a", "done")
    assert "waiting" in edit(dialogue, OLD_CLAUDE)
