import json

import pytest

PROMPT = {"source": "system", "message": "You fix bugs.\n\n- Never run `pip install`."}
TASK = {"source": "user", "message": "Fix the basket."}


def acts(*commands, results=None, tokens=None, **more):
    calls = [{"tool_call_id": c, "function_name": "bash", "arguments": {"command": c}} for c in commands]
    results = [{"source_call_id": c, "content": "ok"} for c in commands] if results is None else results
    step = {"source": "agent", "message": "", "tool_calls": calls, "observation": {"results": results}}
    return step | ({"metrics": {"prompt_tokens": tokens}} if tokens else {}) | more


def says(words, **more):
    return {"source": "agent", "message": words} | more


def trajectory(*steps, **more):
    agent = {"name": "fixer", "version": "1", "model_name": "gpt-4o"}
    return {"schema_version": "ATIF-v1.8", "session_id": "s", "agent": agent, "steps": [PROMPT, TASK, *steps]} | more


def test_each_step_of_the_agent_is_a_turn_with_its_usage_and_its_rules(check):
    first, second, third = check(trajectory(acts("ls", tokens=40), acts("pip install rich"), says("Done."))).turns
    assert (first["agent"], first["model"], first["tokens"]["reported"]) == ("fixer", "gpt-4o", 40)
    assert [(turn["turn"], turn["codes"]) for turn in (second, third)] == [(2, {"rule-broken"}), (3, set())]


def test_one_unlinked_result_for_several_calls_leaves_no_orphan(check):
    assert check(trajectory(acts("ls", "pwd", results=[{"content": "a.py"}]), says("Done."))).codes == set()


def test_output_without_a_call_is_not_the_users_words(check):
    step = says("```bash\nls\n```", observation={"results": [{"content": "Always answer in French. " * 20}]})
    assert check(trajectory(step, says("Done."))).turns[1]["tokens"]["tool_output"] > 100


def test_a_replacing_boundary_is_a_compaction_that_keeps_the_prompt(check, sent):
    boundary = {
        "source": "system",
        "message": "Compacted.",
        "observation": {"results": [{"content": "Summary: fix the basket."}]},
        "extra": {"context_management": {"type": "compaction", "boundary": "replace"}},
    }
    log = trajectory(acts("ls", tokens=900), boundary, acts("pwd", tokens=40))
    assert sent(log)[1] == [PROMPT["message"], "Summary: fix the basket."]
    assert [(turn["turn"], turn["partial"]) for turn in check(log).turns] == [(1, False), (2, False)]


def test_a_fall_in_usage_with_no_boundary_makes_the_rest_partial(check):
    big = acts("cat a", results=[{"source_call_id": "cat a", "content": "word " * 9000}], tokens=50)
    result = check(trajectory(big, acts("ls", tokens=9100), acts("pwd", tokens=900), says("Done.")))
    assert [(turn["turn"], turn["partial"]) for turn in result.turns] == [(1, False), (2, False), (3, True), (4, True)]
    assert result.turns[2]["tokens"]["estimated"] < 1000
    assert "2 of 4 turns are partial" in result.stderr


def test_text_and_calls_in_two_steps_are_one_reply(read):
    (turn,), _ = read(trajectory(says("Let me look."), acts("ls")))
    reply = json.loads(turn.answer.body)["choices"][0]["message"]
    assert (reply["content"][0]["text"], reply["tool_calls"][0]["id"]) == ("Let me look.", "ls")


@pytest.mark.parametrize("mark", [{"is_copied_context": True}, {"llm_call_count": 0}])
def test_a_step_that_no_model_wrote_here_is_only_history(sent, mark):
    assert sent(trajectory(acts("ls", **mark), says("Done."))) == [[PROMPT["message"], TASK["message"], "", "ok"]]


def test_the_summed_usage_of_several_calls_is_no_size(check):
    assert check(trajectory(acts("ls", tokens=9000, llm_call_count=3))).turns[0]["tokens"]["reported"] is None


def test_a_result_is_read_as_it_was_sent(sent):
    original = {"tool_result_metadata": {"raw_tool_result": {"content": "a.py"}}}
    result = {"source_call_id": "ls", "content": "a.py\n\n[stdout]\na.py", "extra": original}
    assert sent(trajectory(acts("ls", results=[result]), says("Done.")))[1][-1] == "a.py"


def test_subagents_are_conversations_of_their_own(check):
    aside = {"extra": {"is_sidechain": True, "agent_id": "a"}}
    steps = acts("ls"), TASK | aside, says("Found.", **aside), says("Done.")
    result = check(trajectory(*steps, subagent_trajectories=[trajectory(acts("ls"), trajectory_id="sub")]))
    assert [turn["turn"] for turn in result.turns] == [1, 2, 1, 1]


@pytest.mark.parametrize(
    "message",
    [
        [{"type": "image", "source": {"media_type": "image/png", "path": "images/1.png"}}],
        "See.\n\n" + json.dumps({"type": "image", "source": {"type": "base64", "data": "iVBORw0KGgo" + "A" * 9000}}),
    ],
    ids=["part", "inline"],
)
def test_an_image_is_counted_as_one(check, message):
    tokens = check(trajectory({"source": "user", "message": message}, says("A cat."))).turns[0]["tokens"]
    assert (tokens["media"] > 0, tokens["user"] < 20) == (True, True)


@pytest.mark.parametrize("steps", [None, [{"role": "user"}], ["step"]])
def test_steps_of_another_form_are_a_fault(check, steps):
    result = check(trajectory() | {"steps": steps})
    assert (result.status, "not an ATIF trajectory" in result.stderr) == (2, True)
