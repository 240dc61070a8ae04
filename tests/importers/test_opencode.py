import pytest


def user(words, key="u"):
    return {"info": {"id": key, "role": "user"}, "parts": [{"type": "text", "text": words}]}


def step(*parts):
    tokens = {"input": 10, "output": 5, "reasoning": 0, "cache": {"read": 100, "write": 20}}
    return [{"type": "step-start"}, *parts, {"type": "step-finish", "reason": "stop", "tokens": tokens}]


def assistant(parts, key="a", at=1000, **info):
    return {
        "info": {"id": key, "role": "assistant", "modelID": "gpt-4o", "time": {"created": at}} | info,
        "parts": parts,
    }


def said(words):
    return {"type": "text", "text": words}


def ran(command, **state):
    done = {"status": "completed", "input": {"command": command}, "output": f"{command} ran"}
    return {"type": "tool", "tool": "bash", "callID": command, "state": done | state}


def export(*messages):
    return {"info": {"id": "ses_1"}, "messages": list(messages)}


def test_each_step_is_a_turn_with_its_whole_input_and_its_actions(check):
    loop = step(ran("ls")) + step(ran("pip install rich"))
    turns = check(
        export(user("Fix it. Never run `pip install`."), assistant(loop), assistant(step(said("Done"))))
    ).turns
    assert [(turn["turn"], turn["codes"]) for turn in turns] == [(1, set()), (2, {"rule-broken"}), (3, set())]
    assert (turns[0]["agent"], turns[0]["tokens"]["reported"]) == ("opencode", 130)


def test_a_compaction_leaves_its_summary_and_then_its_tail(sent):
    asks = {"info": {"id": "c", "role": "user"}, "parts": [{"type": "compaction", "tail_start_id": "kept"}]}
    log = export(
        user("Fix it."),
        assistant(step(ran("ls"))),
        assistant(step(ran("pwd")), "kept"),
        asks,
        assistant(step(said("We listed.")), summary=True, parentID="c"),
        assistant(step(said("Done"))),
    )
    assert sent(log)[2:] == [["What did we do so far?", "We listed.", "", "pwd ran"]]


def test_a_result_is_whole_until_it_was_pruned(sent):
    first = assistant(step(ran("ls", time={"compacted": 2500})))
    log = export(user("Fix it."), first, assistant(step(ran("pwd")), at=2000), assistant(step(said("Done")), at=3000))
    assert [request[2] for request in sent(log)[1:]] == ["ls ran", "[Old tool result content cleared]"]


@pytest.mark.parametrize("state", [{"status": "running"}, {"status": "error", "error": "no such file"}])
def test_a_call_that_did_not_finish_has_a_result(check, state):
    assert (
        check(export(user("Fix it."), assistant(step(ran("ls", **state))), assistant(step(said("No"))))).codes == set()
    )


@pytest.mark.parametrize(
    ("error", "codes"),
    [
        ({"name": "ContextOverflowError", "data": {"message": "too long"}}, {"context-overflow"}),
        ({"name": "APIError", "data": {"message": "bad key", "statusCode": 401}}, {"request-failed"}),
        ({"name": "MessageAbortedError"}, set()),
    ],
)
def test_an_error_is_a_failed_turn_unless_the_user_stopped_it(check, error, codes):
    assert check(export(user("Fix it."), assistant(step(ran("ls"))), assistant([], error=error))).codes == codes
