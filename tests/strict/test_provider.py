"""The strict provider must refuse and lose its cache where a real one does, or the runs against it show nothing."""

import copy

import pytest

from rotgauge.scripted import Say
from tests.builders import png
from tests.strict.agent import MARKER, Agent, Client
from tests.strict.prompt import Refusal, items_of
from tests.strict.provider import BACKENDS, Provider, backend

NOTE = "Remember the rules."
SIGNING = "messages_claude-opus-5-5_explicit"


def run(name, edit=None, turns=12):
    """The provider and the client after some turns, with each request edited on its way."""
    kind = backend(name)
    provider, agent = Provider(kind), Agent(kind)
    for turn in range(1, turns + 1):
        say = agent.prepare(turn)
        body = copy.deepcopy(agent.body())
        if edit:
            edit(body, items_of(kind.api, body))
        status, reply = provider.answer(body, say)
        if status != 200:
            raise Refusal(reply["error"]["message"])
        agent.keep(reply)
    return provider, agent


def trailing(role):
    return lambda body, items: items.append({"role": role, "content": NOTE})


def merged(body, items):
    field = "output" if "output" in items[-1] else "content"
    part = {"type": "input_text" if "input" in body else "text", "text": NOTE}
    items[-1][field] += NOTE if isinstance(items[-1][field], str) else [part]


def inside_the_last_block(body, items):
    block = items[-1]["content"][-1]
    if block["type"] == "tool_result":
        block["content"] += NOTE
    else:
        items[-1]["content"][0]["text"] += NOTE


def varying_head(body, items):
    if body.get("system"):
        body["system"] = f"Turn {len(items)}."
    else:
        items.insert(0, {"role": "system", "content": f"Turn {len(items)}."})


@pytest.mark.parametrize("name", [kind.name for kind in BACKENDS])
def test_an_untouched_run_is_taken_and_cached(name):
    assert run(name)[0].cached_share > 0.6


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("chat_gpt-5.5", []),
        ("chat_o1-mini", ["system", "developer"]),
        ("chat_qwen3.8-27b", ["system", "developer", "user"]),
        ("chat_qwen3-32b", ["developer", "user"]),
        ("chat_gemma-4-31b", ["user"]),
        ("chat_gemma-3-27b", ["user"]),
        ("chat_mistral-nemo", ["system", "developer", "user"]),
        ("responses_gpt-5.6", ["system"]),
        ("messages_claude-sonnet-4-5_explicit", ["system", "developer"]),
        ("messages_claude-opus-4-8_explicit", ["developer"]),
    ],
)
def test_each_model_refuses_its_own_trailing_roles_and_takes_merged_text(name, refused):
    run(name, merged, turns=3)
    for role in ("system", "developer", "user"):
        if role in refused:
            with pytest.raises(Refusal, match=role):
                run(name, trailing(role), turns=3)
        else:
            run(name, trailing(role), turns=3)


@pytest.mark.parametrize("name", ["chat_gemma-3-27b", "chat_mistral-nemo"])
def test_some_templates_refuse_two_user_messages(name):
    with pytest.raises(Refusal, match="user after user"):
        run(name, trailing("user"), turns=1)


@pytest.mark.parametrize("name", ["chat_gpt-5.5", "responses_gpt-5.5", "messages_claude-opus-5_top-level"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda items: items.pop(),
        lambda items: items.pop(-2),
        lambda items: items.insert(-1, {"role": "user", "content": NOTE}),
    ],
    ids=["no result", "no call", "text between"],
)
def test_calls_and_results_must_be_paired(name, edit):
    with pytest.raises(Refusal, match="call"):
        run(name, lambda body, items: len(items) > 2 and edit(items), turns=2)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda body, items: items[-1]["content"].insert(0, {"type": "text", "text": NOTE}), "at once"),
        (lambda body, items: items[-1]["content"].append({"type": "text", "text": ""}), "non-whitespace"),
        (lambda body, items: items[-1]["content"].append({"type": "input_text", "text": NOTE}), "part type"),
        (lambda body, items: items.extend([{"role": "system", "content": NOTE}] * 2), "must follow a user"),
        (lambda body, items: body.update(output_config={"format": {"type": "json_object"}}), "json_object"),
    ],
)
def test_what_the_messages_api_refuses(edit, message):
    with pytest.raises(Refusal, match=message):
        run("messages_claude-opus-4-8_explicit", edit, turns=2)


def test_a_fifth_cache_marker_is_refused():
    def adding(count):
        return lambda body, items: items[-1]["content"].extend([{"type": "text", "text": NOTE} | MARKER] * count)

    run("messages_claude-opus-4-8_explicit", adding(2), turns=1)
    with pytest.raises(Refusal, match="maximum of 4"):
        run("messages_claude-opus-4-8_explicit", adding(3), turns=1)


def test_json_mode_needs_the_word_in_a_message():
    run("chat_gpt-5.5", lambda body, _: body.update(response_format={"type": "json_object"}), turns=1)
    with pytest.raises(Refusal, match="the word"):
        run("responses_gpt-5.5", lambda body, _: body.update(text={"format": {"type": "json_object"}}), turns=1)


@pytest.mark.parametrize("name", [SIGNING, "chat_anthropic-claude-opus-5.5"])
@pytest.mark.parametrize("edit", [trailing("system"), merged])
def test_a_passing_reminder_breaks_the_next_request_of_a_signing_model(name, edit):
    run(name, edit, turns=1)
    with pytest.raises(Refusal, match="signature"):
        run(name, edit, turns=2)


@pytest.mark.parametrize(
    ("edit", "on_bound", "on_unbound"),
    [
        (lambda body, items: items[2]["content"][0].update(content="shorter"), False, True),
        (lambda body, items: items[0]["content"][1]["source"].update(data=png(99)), False, True),
        (lambda body, items: body.update(system="Another prompt."), False, True),
        (lambda body, items: body["tools"].clear(), False, True),
        (lambda body, items: items[3]["content"].pop(0), False, True),
        (lambda body, items: items[3]["content"][0].update(thinking="Forged."), False, False),
        (lambda body, items: items[1]["content"].pop(0), True, True),
        (lambda body, items: items[-2]["content"].pop(0), True, True),
        (lambda body, items: items[0]["content"][0].update(MARKER), True, True),
        (lambda body, items: items[1]["content"].append(dict(reversed(items[1]["content"].pop().items()))), True, True),
        (lambda body, items: body.update(temperature=1), True, True),
        (lambda body, items: body.update(output_config={"format": {"type": "json_schema", "schema": {}}}), True, True),
    ],
)
def test_what_a_signature_covers(edit, on_bound, on_unbound):
    for name, taken in ((SIGNING, on_bound), ("messages_claude-opus-4-8_explicit", on_unbound)):
        provider, agent = run(name, turns=4)
        say = agent.prepare(5)
        body = copy.deepcopy(agent.body())
        edit(body, body["messages"])
        status, reply = provider.answer(body, say)
        assert status == 200 if taken else "signature" in reply["error"]["message"]


@pytest.mark.parametrize(
    ("name", "edit", "keeps"),
    [
        ("chat_gpt-5.5", merged, True),
        ("chat_gpt-5.5", varying_head, False),
        ("chat_qwen3-32b", merged, True),
        ("chat_qwen3-32b", varying_head, False),
        ("chat_gpt-5.6", trailing("developer"), True),
        ("chat_gpt-5.6", trailing("user"), False),
        ("responses_gpt-5.6", trailing("developer"), True),
        ("responses_gpt-5.6", merged, False),
        ("messages_claude-opus-4-8_explicit", trailing("system"), True),
        ("messages_claude-opus-4-8_explicit", merged, True),
        ("messages_claude-opus-4-8_explicit", inside_the_last_block, False),
        ("messages_claude-opus-4-8_explicit", varying_head, False),
        ("messages_claude-opus-5_top-level", trailing("system"), False),
        ("messages_claude-opus-5_top-level", merged, False),
    ],
)
def test_which_edits_keep_the_cache(name, edit, keeps):
    ratio = run(name, edit)[0].cached_share / run(name)[0].cached_share
    assert ratio > 0.95 if keeps else ratio < 0.1


@pytest.mark.parametrize(("added", "hits"), [(18, True), (19, True), (20, False)])
def test_a_marker_looks_back_twenty_blocks(added, hits):
    kind = backend("messages_claude-opus-5_top-level")
    provider, client = Provider(kind), Client(kind)
    client.dialogue.add({"role": "user", "content": [{"type": "text", "text": "Hello"}]})
    provider.answer(client.body(), Say("Hi"))
    client.dialogue.items[0]["content"] += [{"type": "text", "text": NOTE}] * added
    provider.answer(client.body(), Say("Hi"))
    assert bool(provider.cached) == hits
