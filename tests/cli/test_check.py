import json
from pathlib import Path

import pytest

from rotgauge.model.context import Api
from rotgauge.scripted import Say, render
from tests.builders import PATHS, Dialogue, filler


def write(*records, name="log.jsonl"):
    Path(name).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return name


def turns(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def growing(task):
    """Three requests, of which the last two are over a budget of 1,000."""
    dialogue = Dialogue(system=f"You work on {task}.").user(f"Start on {task}.")
    yield dialogue.body()
    yield dialogue.assistant(f"Send me the {task}.").user(f"{task} " * 2000).body()
    yield dialogue.assistant(f"I read the {task}.").user("Go on.").body()


def test_text_shows_each_new_finding_once_by_conversation(rotgauge):
    interleaved = [body for pair in zip(growing("orders"), growing("poems"), strict=True) for body in pair]
    result = rotgauge("check", write(*interleaved), "--usable-budget", "1k")
    outline = [line.split(",")[0].strip() for line in result.stdout.splitlines() if "log.jsonl" in line]
    assert outline == [
        "log.jsonl:1",
        "warning  over-budget  turn 2  log.jsonl:3",
        "log.jsonl:2",
        "warning  over-budget  turn 2  log.jsonl:4",
    ]
    assert result.stdout.endswith("\n6 turns in 2 conversations: 2 warnings.\n")
    assert (result.exit_code, result.stderr) == (1, "")


@pytest.mark.parametrize(
    ("flags", "status"),
    [("--fail-on info", 1), ("--fail-on warning", 1), ("--fail-on error", 0), ("--fail-on never", 0)],
)
def test_fail_on(flags, status, rotgauge):
    assert rotgauge("check", write(*growing("orders")), "--usable-budget=1k", *flags.split()).exit_code == status


def test_a_disabled_check_finds_nothing(rotgauge):
    result = rotgauge("check", write(*growing("orders")), "--usable-budget=1k", "--disable=over-budget")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "3 turns in 1 conversation: no findings.")


@pytest.mark.parametrize(("count", "diagnoses"), [(1, 1), (3, 3), (4, 0)])
def test_conversations_without_findings_are_diagnosed_and_many_are_counted(count, diagnoses, rotgauge):
    records = [
        {
            "request": Dialogue(Api.CHAT, "Reply in JSON.", response_format={"type": "json_object"})
            .user(f"{n}?")
            .body(),
            "response": json.loads(b"".join(render(Api.CHAT, Say("{}"), False))),
        }
        for n in range(count)
    ]
    printed = rotgauge("check", write(*records)).stdout
    assert printed.count("  Diagnosis: healthy\n") == diagnoses
    assert ("Diagnosis of 4 conversations without findings: 4 healthy." in printed) == (not diagnoses)


def test_turns_link_across_files_and_standard_input(rotgauge):
    first, second, third = growing("orders")
    files = write(first, name="a"), "-", write(third, name="b")
    records = turns(rotgauge("check", *files, "--format=jsonl", input=json.dumps(second)))
    assert [(r["turn"], r["source"]) for r in records] == [(1, "a:1"), (2, "<stdin>:1"), (3, "b:1")]
    assert len({record["conversation"] for record in records}) == 1


@pytest.mark.parametrize("bare", [False, True])
def test_unroll_gives_one_conversation(api, bare, rotgauge):
    dialogue = Dialogue(api, "You look things up.").user("Find it.").tool("search", filler(50))
    dialogue.assistant("Here it is.").user("Thanks.")
    records = turns(rotgauge("check", write(dialogue.items if bare else dialogue.body()), "--unroll", "--format=jsonl"))
    assert [(record["turn"], record["protocol"]) for record in records] == [(1, api), (2, api), (3, api)]


@pytest.mark.parametrize("stream", [False, True])
def test_a_recorded_reply_is_checked(api, stream, rotgauge):
    response = b"".join(render(api, Say("Once upon", cut_off=True, input_tokens=9), stream)).decode()
    record = {"request": Dialogue(api).user("A story.").body(), "path": PATHS[api]}
    record["response"] = response if stream else json.loads(response)
    (turn,) = turns(rotgauge("check", write(record), "--format=jsonl"))
    assert ([finding["code"] for finding in turn["findings"]], turn["tokens"]["reported"]) == (["reply-truncated"], 9)


def test_what_is_broken_is_named_and_the_rest_is_reported(rotgauge):
    first, second, _ = growing("orders")
    Path("empty").mkdir()
    result = rotgauge("check", "missing", "empty", write(first, 7, second), "--usable-budget=1k")
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == ["missing", "empty", "log.jsonl:2"]
    assert "over-budget" in result.stdout
    assert result.exit_code == 2


def test_input_with_no_turn_does_not_pass(rotgauge):
    result = rotgauge("check", write({"request": {"input": "a"}, "path": "/v1/embeddings"}))
    assert (result.exit_code, "holds no turn" in result.stderr) == (2, True)


def test_an_internal_fault_is_named_without_its_text(rotgauge, monkeypatch):
    def fault(*_):
        raise ValueError("a private prompt")

    monkeypatch.setattr("rotgauge.wire.Reader.request", fault)
    result = rotgauge("check", write(*growing("orders")))
    assert (result.exit_code, result.stderr.count("ValueError"), "private" in result.stderr) == (2, 3, False)


def test_it_stores_nothing_and_applies_no_remedy(rotgauge):
    Path("rotgauge.toml").write_text(
        'data_dir = "data"\nremedy = "remind"\nremind_when = "always"\nreminder = "Be brief."\n'
        '[agents.a]\nremedy = "remind"'
    )
    body = Dialogue().user("Hello").body()
    log = write(body, {"request": body, "headers": {"x-rotgauge-agent": "a"}})
    records = turns(rotgauge("check", log, "--format=jsonl"))
    assert [(record["agent"], record["remedies"]) for record in records] == [("default", []), ("a", [])]
    assert not Path("data").exists()


@pytest.mark.parametrize(("level", "quoted"), [("metrics", False), ("evidence", True)])
def test_capture_decides_whether_the_prompt_is_quoted(level, quoted, rotgauge):
    body = Dialogue(system="Always answer in English. Always answer in Polish.").user("Hello").body()
    result = rotgauge("check", write(body), "--capture", level)
    assert ("instruction-conflict" in result.stdout, "Always answer in Polish" in result.stdout) == (True, quoted)


@pytest.mark.parametrize(("flags", "hinted"), [((), True), (("--unroll",), False)])
def test_a_saved_conversation_gets_a_hint_to_unroll_it(rotgauge, flags, hinted):
    messages = [{"role": role, "content": f"Line {n}"} for n, role in enumerate(["user", "assistant"] * 2)]
    result = rotgauge("check", write({"info": {}, "messages": messages}), *flags)
    assert (result.exit_code, "--unroll" in result.stderr) == (0, hinted)


def test_a_notice_that_became_a_warning_is_not_one_more(rotgauge):
    dialogue = Dialogue(system="Reply only with a JSON object.").user("First?")
    first = dialogue.body()
    second = dialogue.assistant("{}").user("Second?").body()
    records = [
        {"request": body, "response": {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}}
        for body, text in ((first, "{}"), (second, "Two."))
    ]
    out = rotgauge("check", write(*records)).stdout
    assert "warning  format-not-enforced" in out
    assert "More of the same" not in out
