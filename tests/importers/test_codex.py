import json

import pytest

from rotgauge import importers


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


def test_a_thread_that_names_itself_again_goes_on(turns):
    _, (request, _) = turns(said("assistant", "A"), META, said("user", "More"), said("assistant", "B"))
    assert (request["model"], words(request["input"])) == ("gpt-5.1", ["Go", "A", "More"])


def test_instructions_that_are_also_an_item_count_once(turns):
    ((request, _),) = turns(said("developer", "Be brief."), said("assistant", "A"))
    assert "instructions" not in request


def test_a_full_window_is_one_refused_turn(turns):
    error = {"message": "No room left.", "codex_error_info": "context_window_exceeded"}
    events = [("event_msg", {"type": "error"} | error), ("event_msg", {"type": "task_complete", "error": error})]
    _, (request, refusal) = turns(said("assistant", "A"), said("user", "More"), *events)
    assert (words(request["input"]), refusal["error"]["code"]) == (["Go", "A", "More"], "context_length_exceeded")


def write_log(path, thread, *events, parent=None, start=0):
    base = {"history_base": {"thread_id": parent, "end_ordinal_exclusive": start}} if parent else {}
    events = enumerate([("session_meta", {"id": thread} | base), *events], start)
    path.mkdir(parents=True, exist_ok=True)
    file = path / f"rollout-{thread}.jsonl"
    file.write_text("\n".join(json.dumps({"ordinal": n, "type": kind, "payload": p}) for n, (kind, p) in events))
    return str(file)


def test_a_fork_has_its_ancestors_history_up_to_each_fork(tmp_path):
    first = [("turn_context", {"model": "gpt-5.1"}), said("user", "Go"), said("assistant", "A"), said("user", "Later")]
    write_log(tmp_path / "archived_sessions", "a", *first)
    write_log(tmp_path / "sessions/01", "b", said("user", "Two"), said("assistant", "B"), parent="a", start=4)
    fork = write_log(tmp_path / "sessions/02", "c", said("user", "Three"), said("assistant", "C"), parent="b", start=7)
    (exchange,) = importers.read(fork, pytest.fail)
    request = json.loads(exchange.call.body)
    assert (request["model"], words(request["input"])) == ("gpt-5.1", ["Go", "A", "Two", "B", "Three"])
    assert exchange.call.headers == {"thread-id": "c"}


@pytest.mark.parametrize("parent", ["gone", "*"])
def test_a_fork_without_its_parent_says_so_and_is_still_read(tmp_path, parent):
    notices = []
    fork = write_log(tmp_path, "c", said("user", "Go"), said("assistant", "C"), parent=parent, start=7)
    assert len(list(importers.read(fork, notices.append))) == 1
    assert ["parent's log was not found" in notice.cause for notice in notices] == [True]


def test_a_summary_that_the_user_asked_for_is_no_part_of_the_reply_before_it(turns):
    manual = [("event_msg", {"type": "task_started"}), said("assistant", "Sum"), ("compacted", {"message": "So: Sum"})]
    found = turns(said("assistant", "A"), *manual, said("assistant", "B"))
    assert [words(reply["output"]) for _, reply in found] == [["A"], ["B"]]
