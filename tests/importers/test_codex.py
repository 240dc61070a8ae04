import json

import pytest


def said(role, text):
    return "response_item", {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def usage(tokens):
    return "event_msg", {"type": "token_count", "info": {"last_token_usage": {"input_tokens": tokens}}}


CALL = "response_item", {"type": "function_call", "call_id": "c", "name": "sh", "arguments": "{}"}
OUTPUT = "response_item", {"type": "function_call_output", "call_id": "c", "output": "ok"}
META = "session_meta", {"id": "t", "base_instructions": {"text": "Be brief."}}


@pytest.fixture
def turns(read):
    def run(*events):
        events = [META, ("turn_context", {"model": "gpt-5.1"}), said("user", "Go"), *events]
        exchanges, notices = read("\n".join(json.dumps({"type": kind, "payload": p}) for kind, p in events))
        assert notices == []
        return [(json.loads(e.call.body), json.loads(e.answer.body)) for e in exchanges]

    return run


def words(items):
    return [item["content"][0]["text"] if "content" in item else item["type"] for item in items]


def test_a_run_of_the_models_items_is_one_reply(turns):
    (_, first), (request, _) = turns(said("assistant", "Looking"), CALL, OUTPUT, said("assistant", "Done"))
    assert words(first["output"]) == ["Looking", "function_call"]
    assert words(request["input"]) == ["Go", "Looking", "function_call", "function_call_output"]
    assert (request["model"], request["instructions"]) == ("gpt-5.1", "Be brief.")


@pytest.mark.parametrize(
    "events",
    [
        (CALL, OUTPUT, usage(10), said("assistant", "Done"), usage(20)),
        (CALL, usage(10), OUTPUT, usage(10), said("assistant", "Done"), usage(20)),
        (usage(10), CALL, OUTPUT, usage(10), usage(20), said("assistant", "Done")),
    ],
)
def test_usage_finds_its_reply_wherever_it_is_logged(turns, events):
    assert [reply["usage"]["input_tokens"] for _, reply in turns(*events)] == [10, 20]


@pytest.mark.parametrize(
    ("more", "kept"), [({}, ["Go", "So far: Gist"]), ({"replacement_history": [said("user", "New")[1]]}, ["New"])]
)
def test_a_compaction_replaces_the_history_and_its_summary_is_no_turn(turns, more, kept):
    compacted = "compacted", {"message": "So far: Gist"} | more
    found = turns(CALL, OUTPUT, said("assistant", "Gist"), compacted, said("assistant", "Done"))
    assert [words(request["input"]) for request, _ in found] == [["Go"], kept]


def test_a_rollback_drops_the_last_prompt_and_what_followed(turns):
    undone = said("user", "Bad"), said("assistant", "B"), ("event_msg", {"type": "thread_rolled_back", "num_turns": 1})
    found = turns(said("assistant", "A"), *undone, said("user", "Good"), said("assistant", "C"))
    assert words(found[-1][0]["input"]) == ["Go", "A", "Good"]
