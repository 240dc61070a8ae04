import json
import tracemalloc

import pytest

from rotgauge import importers, wire
from rotgauge.actions import ActionReader
from rotgauge.engine import Engine
from rotgauge.settings import Settings


def user(uuid, parent, content, **more):
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": uuid, "parentUuid": parent, "sessionId": "s", "message": message} | more


def model(uuid, parent, block, reply=None, name="claude-sonnet-4-5", **more):
    block = {"type": "text", "text": block} if isinstance(block, str) else block
    message = {"id": reply or uuid, "model": name, "content": [block], "stop_reason": None}
    return user(uuid, parent, None, type="assistant", message=message | {"usage": {"input_tokens": 9000}}, **more)


def call(name):
    return {"type": "tool_use", "id": name, "name": "Read", "input": {}}


def result(name):
    return [{"type": "tool_result", "tool_use_id": name, "content": f"of {name}"}]


def lines(*records):
    return "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records)


def words(message):
    return "+".join(block.get("text") or block.get("id") or block["content"] for block in message["content"])


def told(exchanges):
    return [[*map(words, json.loads(e.call.body)["messages"]), words(json.loads(e.answer.body))] for e in exchanges]


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_split_reply_is_one_turn_and_keeps_every_parallel_result(read, interleaved):
    second, first_result = model("c", "d" if interleaved else "b", call("y"), "m"), user("d", "b", result("x"))
    middle = [first_result, second] if interleaved else [second, first_result]
    start = [user("u", None, "Go"), model("a", "u", "On it", "m"), model("b", "a", call("x"), "m")]
    hook = {"type": "system", "uuid": "h", "parentUuid": "e", "content": "A hook ran"}
    exchanges, notices = read(lines(*start, *middle, user("e", "c", result("y")), hook, model("f", "h", "Done")))
    assert (told(exchanges), notices) == ([["Go", "On it+x+y"], ["Go", "On it+x+y", "of x+of y", "Done"]], [])
    assert [json.loads(e.answer.body)["stop_reason"] for e in exchanges] == ["tool_use", "end_turn"]
    assert [e.call.source for e in exchanges] == ["log:2", "log:8"]


START = (user("u", None, "Go"), model("a", "u", "A"))


def test_a_rewind_leaves_the_abandoned_branch_out(read):
    log = lines(*START, user("v", "a", "Bad"), model("b", "v", "B"), user("w", "a", "Good"), model("c", "w", "C"))
    assert told(read(log)[0])[1:] == [["Go", "A", "Bad", "B"], ["Go", "A", "Good", "C"]]


def test_a_sidechain_is_apart(read):
    aside = [user("s", None, "Sub", isSidechain=True), model("t", "s", "S", isSidechain=True)]
    exchanges, _ = read(lines(*START, *aside, user("v", "a", "More"), model("b", "v", "B")))
    agents = {tuple(told([e])[0]): e.call.headers.get("x-claude-code-agent-id") for e in exchanges}
    assert agents == {("Go", "A"): None, ("Sub", "S"): "s", ("Go", "A", "More", "B"): None}


def test_a_compaction_boundary_ends_the_history(read):
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "x", "parentUuid": None, "sessionId": "s"}
    log = lines(*START, boundary, user("v", "x", "Summary"), user("w", "v", "More"), model("b", "w", "B"))
    assert told(read(log)[0]) == [["Go", "A"], ["Summary+More", "B"]]


def test_the_history_bridges_a_broken_line(read):
    exchanges, notices = read(lines(*START, '{"type": "us', user("w", "v", "More"), model("b", "w", "B")))
    assert (told(exchanges)[-1], [n.source for n in notices]) == (["Go", "A", "More", "B"], ["log:3"])


def test_new_kinds_of_line_repeats_and_the_clients_own_words_are_no_turns(read):
    log = [{"type": "novel"}, *START, *START, model("b", "a", "No response requested.", name="<synthetic>")]
    for form in (lines(*log), json.dumps(log[1:], indent=1).encode("utf-16")):
        exchanges, notices = read(form)
        assert (told(exchanges), notices) == ([["Go", "A"]], [])


def test_an_overflow_is_a_refused_turn(read):
    exchanges, _ = read(lines(*START, user("v", "a", "Big"), model("b", "v", "Prompt is too long", name="<synthetic>")))
    assert [e.answer.status for e in exchanges] == [200, 400]


def test_memory_grows_with_the_log_not_with_its_square(tmp_path):
    def peak(turns):
        pairs = [(user(f"u{n}", f"a{n - 1}", "x" * 5000), model(f"a{n}", f"u{n}", "A")) for n in range(turns)]
        (tmp_path / "log").write_text(lines(*(line for pair in pairs for line in pair)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in importers.read(str(tmp_path / "log"), print)) == turns
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(120) < 6 * peak(30)


def attached(uuid, parent, kind, rendered=None, **fields):
    line = {"type": "attachment", "uuid": uuid, "parentUuid": parent, "sessionId": "s"}
    return line | {"attachment": {"type": kind, **fields}, "rendered": rendered and [{"content": rendered}]}


def test_a_new_log_gives_the_system_prompt_and_tools_from_its_first_turn(read):
    tool = {"name": "Read", "description": "Reads.", "input_schema": {"type": "object"}}
    early = attached("p", "u", "prompt_snapshot", systemPrompt=["One.", "Two."])
    whole = attached("q", "a", "prompt_snapshot", systemPrompt=["One.", "Two."], tools=[{"schema": tool}])
    changed = attached("r", "b", "prompt_snapshot", systemPrompt=["Three."])
    log = [START[0], early, model("a", "p", "A"), whole, model("b", "q", "B"), changed, model("c", "r", "C")]
    bodies = [json.loads(exchange.call.body) for exchange in read(lines(*log))[0]]
    assert [body["system"][0]["text"] for body in bodies] == ["One.\n\nTwo.", "One.\n\nTwo.", "Three."]
    assert [body["tools"] for body in bodies] == [[tool]] * 3
    assert set(bodies[0]) == {"model", "system", "tools", "messages"}


RULE = "Never edit files under migrations/."
RENDERED = f"<system-reminder>\nContents of /shop/CLAUDE.md (project instructions):\n\n{RULE}\n</system-reminder>"


@pytest.mark.parametrize("rendered", [RENDERED, None])
def test_the_rule_file_is_tested_with_paths_from_the_logs_folder(read, rendered):
    rules = attached("i", "u", "instructions", rendered, files=[{"path": "/shop/CLAUDE.md", "content": RULE}])
    write = call("x") | {"name": "Write", "input": {"file_path": "/shop/migrations/1.sql", "content": "x"}}
    (exchange,), _ = read(lines(user("u", None, "Go", cwd="/shop"), rules, model("a", "i", write, cwd="/shop/docs")))
    engine = Engine(Settings())
    inspection = engine.begin(engine.read(exchange.call))
    record = engine.finish(inspection, exchange.answer).record
    assert [(rule.text, rule.origin, rule.verdict) for rule in record.users_rules] == [(RULE, "project", "broken")]
    reply = wire.read_reply(exchange.call.api, 200, exchange.answer.body)
    actions = ActionReader(Settings()).in_reply(reply.messages, inspection.turn.entries)
    assert [action.path for action in actions if action.path] == ["migrations/1.sql"]


@pytest.mark.parametrize(
    "kept",
    [
        {"preservedMessages": {"anchorUuid": "s", "uuids": ["b", "r"]}},
        {"preservedSegment": {"anchorUuid": "s", "headUuid": "b", "tailUuid": "r"}},
    ],
)
@pytest.mark.parametrize("parent", ["s", "r"])
def test_messages_that_a_compaction_preserved_follow_its_summary(read, kept, parent):
    before = [*START, user("v", "a", "More"), model("b", "v", call("x")), user("r", "b", result("x"))]
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "c", "parentUuid": None, "sessionId": "s"}
    after = [boundary | {"compactMetadata": kept}, user("s", "c", "Summary"), model("d", parent, "D")]
    assert told(read(lines(*before, *after))[0])[1:] == [["Go", "A", "More", "x"], ["Summary", "x", "of x", "D"]]


def test_a_message_on_a_line_of_an_unknown_type_is_a_fault(read):
    _, (notice,) = read({"type": "human", "sessionId": "s", "message": {"role": "user", "content": "Hi"}})
    assert (notice.broken, '"type"' in notice.cause) == (True, True)
