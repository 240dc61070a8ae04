import pytest

THOUGHT = "I ponder the basket at length. " * 200


def trajectory(tokens):
    messages = [{"role": "system", "content": "You fix bugs."}, {"role": "user", "content": "Fix the basket."}]
    for number, reported in enumerate(tokens):
        extra = {"response": {"usage": {"prompt_tokens": reported}}}
        call = {"id": str(number), "function": {"name": "bash", "arguments": f'{{"command": "ls {number}"}}'}}
        reply = {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": THOUGHT}
        messages += [reply | {"extra": extra}, {"role": "tool", "tool_call_id": str(number), "content": "a.py"}]
    return {
        "info": {"config": {"model": {"model_name": "local"}}},
        "messages": [*messages, {"role": "exit", "content": "diff"}],
        "trajectory_format": "mini-swe-agent-1.1",
    }


@pytest.mark.parametrize("tokens", [(20, 50, 80, 110), (20, 1450, 2880, 4310)], ids=["dropped", "sent"])
def test_reasoning_counts_only_if_the_recorded_usage_has_it(check, tokens):
    result = check(trajectory(tokens))
    assert [turn["tokens"]["reported"] for turn in result.turns] == list(tokens)
    assert result.turns[-1]["tokens"]["estimated"] == pytest.approx(tokens[-1], rel=0.15)
    assert (result.status, result.turns[-1]["model"]) == (0, "local")


def test_a_whole_response_is_a_reply_whose_items_are_sent_on(check):
    call = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"command": "ls"}'}
    log = trajectory(())
    log["messages"][2:2] = [
        {"object": "response", "status": "completed", "output": [call], "usage": {"input_tokens": 21}},
        {"type": "function_call_output", "call_id": "c", "output": "a.py", "extra": {"returncode": 0}},
        {"object": "response", "status": "completed", "output": []},
    ]
    first, second = check(log).turns
    assert (first["protocol"], first["tokens"]["reported"], second["turn"]) == ("responses", 21, 2)
    assert "orphaned-tool-call" not in second["codes"]
