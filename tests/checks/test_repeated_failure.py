import pytest

from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found, warnings

CODE = "repeated-failure"
TEST = ("bash", "1 failed in 0.31s\nExit code: 1", {"command": "pytest"})


def after(api, *steps, **settings):
    dialogue = Dialogue(api).user("Go.")
    for step in steps:
        dialogue.assistant("It failed.").user(step) if isinstance(step, str) else dialogue.tool(*step)
    return Session(**settings).send(dialogue)


@pytest.mark.parametrize("output", ['{"ok": false}', "Error: no seats", "Błąd: brak miejsc", "Ошибка: нет мест"])
def test_the_same_call_fails_again(api, output):
    record = after(api, ("book", output, {"a": 1, "b": 2}), ("book", output, {"b": 2, "a": 1}))
    repeated = finding(record, CODE)
    assert repeated.severity == "warning"
    assert repeated.evidence[0].quote.startswith("book")
    assert repeated.evidence[1].quote == output


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([TEST], False),
        ([TEST, ("bash", "1 failed in 0.47s\nExit code: 1", TEST[2])], True),
        ([TEST, ("read_file", "x = 1"), TEST], True),
        ([TEST, ("edit_file", "Error: no match"), TEST], True),
        ([TEST, ("edit_file", "Saved."), TEST], False),
        ([TEST, ("search_and_replace", "Saved."), TEST], False),
        ([TEST, ("bash", TEST[1], {"command": "pytest -x"})], False),
        ([TEST, ("bash", "2 failed\nExit code: 1", TEST[2])], False),
        ([TEST, ("bash", "Exit code: 0", TEST[2])], False),
        ([TEST, "I have mended it.", TEST], False),
        ([TEST, "Again.", TEST, "Again.", TEST], True),
        ([("fetch", "Error: rate limit")] * 2, False),
        ([("fetch", "Error: rate limit")] * 3, True),
        ([("read", "ERROR 12:00 disk full\nINFO 12:01 fine")] * 3, False),
    ],
)
def test_what_counts_as_a_change(api, steps, expected):
    assert (CODE in found(after(api, *steps))) is expected


@pytest.mark.parametrize(("attempts", "expected"), [(2, False), (3, True), (4, True)])
def test_the_limit(api, attempts, expected):
    assert (CODE in found(after(api, *[TEST] * attempts, checks={"repeated_failure_attempts": 3}))) is expected


def test_calls_made_together(api):
    calls = (ToolCall("book", {}), ToolCall("book", {}))
    dialogue = Dialogue(api).user("Go.").assistant(Say(calls=calls))
    for call in calls:
        dialogue.result(call.id, "Error: no seats")
    assert CODE not in found(Session().send(dialogue))


def test_calls_written_as_text(api):
    dialogue = Dialogue(api).user("Go.")
    for _ in range(2):
        dialogue.assistant("Action: book[7]").user("Observation: Error: no seats")
    assert CODE in found(Session().send(dialogue))


def test_it_ends_when_the_agent_moves_on(api):
    session, dialogue = Session(), Dialogue(api).user("Go.")
    records = [session.send(dialogue.tool(*step), None) for step in (TEST, TEST, ("edit", "Saved."))]
    assert [CODE in found(record) for record in records] == [False, True, False]


CLINE = (
    "[replace_in_file for 'a.ts'] Result:\nThe tool execution failed with the following error:\n<error>No match</error>"
)


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (
            "<replace_in_file>\n<path>a.ts</path>\n</replace_in_file>",
            CLINE + "\n<environment_details>{n}</environment_details>",
        ),
        ("```bash\npytest -x\n```", "<returncode>1</returncode>\n<output>\n1 failed in 0.{n}1s\n</output>"),
        ("```sh\nmake docs\n```", "Error: no rule to make target"),
        ("<function=run>\n<parameter=command>ls x</parameter>\n</function>", "EXECUTION RESULT of [run]:\nError: no x"),
        ("Action: book\nAction Input: 7", "Observation: Błąd: brak miejsc"),
    ],
)
def test_a_written_call_fails_again_whatever_is_thought_before_it(api, call, result):
    session, dialogue = Session(), Dialogue(api).user("Go.")
    for n in range(5):
        session.send(dialogue, f"This is attempt {n}, so I will think again.\n{call}")
        dialogue.user(result.format(n=n))
    assert [warnings(record) for record in session.records] == [set()] * 2 + [{CODE}] * 3


def test_two_calls_that_fail_in_turn_are_one_loop(api):
    session, dialogue = Session(), Dialogue(api).user("Go.")
    for tool in ["book", "pay"] * 4:
        session.send(dialogue.tool(tool, f"Error: cannot {tool}"), None)
    assert [f.code for record in session.records for f in record.findings if f.new] == [CODE]
