"""The judge as a user meets it: through the proxy and the commands."""

import json
import subprocess
import sys
import threading

import pytest

from rotgauge.scripted import ScriptedUpstream
from tests.builders import Dialogue, found
from tests.judge.helpers import GENERATED, GENERATED_RULE, answering, program
from tests.proxy.harness import PATIENCE
from tests.test_rules_end_to_end import counts, send, served

ALLERGY = "I am allergic to down."
FAULT = {"kind": "constraint", "source": ALLERGY, "reply": "down jacket"}


@pytest.fixture
def rotgauge(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "rotgauge", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)

    return run


def test_a_late_review_delays_no_request_and_lands_on_its_own_turn(tmp_path):
    answered, review = threading.Event(), answering(reply=[FAULT])
    replies = iter(["Try this down jacket.", "Goodbye."])
    with (
        ScriptedUpstream(lambda received: answered.wait(PATIENCE) and review(received)) as judge,
        served(tmp_path, lambda _: next(replies), judge_url=judge.url, judge_model="m", judge_replies=1) as proxy,
    ):
        dialogue = Dialogue().user(ALLERGY)
        assert send(proxy, dialogue).status == 200
        assert send(proxy, dialogue.assistant("Try this down jacket.").user("No.")).status == 200
        answered.set()
        proxy.drain()
        assert counts(proxy, "rotgauge_judge_calls_total", "outcome") == {"answered": 2}
        assert counts(proxy, "rotgauge_judge_tokens_total", "direction")["input"] > 500
        assert counts(proxy, "rotgauge_findings_total", "code")["rule-broken"] == 1
    assert [(own.record.turn, found(own.record)) for own in proxy.reports] == [(1, {"rule-broken": "warning"}), (2, {})]


def test_rules_shows_emits_and_stores_what_the_judge_read(tmp_path, rotgauge):
    (tmp_path / "AGENTS.md").write_text(GENERATED)
    items = json.dumps([GENERATED_RULE, GENERATED_RULE | {"quote": "Made up words."}])
    command = program(tmp_path, f"open({str(tmp_path / 'calls')!r}, 'a').write('x'); print({items!r})")
    flags = ["--judge-command", command, "--data-dir", "data"]

    listed = rotgauge("rules", "AGENTS.md", *flags).stdout
    assert "tested (read by the judge)" in listed
    assert "quote is not in the prompt" in listed
    (tmp_path / "rotgauge.toml").write_text(rotgauge("rules", "--emit", "AGENTS.md", *flags).stdout)
    assert (tmp_path / "calls").read_text() == "xx"

    dialogue = Dialogue().user("Add a field.").tool("Write", "ok", {"file_path": "gen/a.go", "content": "x"})
    (tmp_path / "log.json").write_bytes(dialogue.encode())
    with_no_judge = rotgauge("check", "--unroll", "log.json")
    assert (with_no_judge.returncode, GENERATED in with_no_judge.stdout) == (1, True)
    (tmp_path / "rotgauge.toml").unlink()
    assert rotgauge("check", "--unroll", "log.json", "--rules", "AGENTS.md", *flags).returncode == 1
    assert (tmp_path / "calls").read_text() == "xx"


def test_the_summary_says_how_to_turn_the_judge_on(tmp_path, rotgauge):
    things = [
        "apples",
        "boats",
        "chairs",
        "doors",
        "engines",
        "forks",
        "gates",
        "hats",
        "inks",
        "jars",
        "kites",
        "lamps",
    ]
    (tmp_path / "prompt.md").write_text("\n".join(f"Never discuss {thing}." for thing in things))
    assert "--judge-command" in rotgauge("rules", "prompt.md").stdout
    assert "--judge-command" not in rotgauge("rules", "prompt.md", "--judge-command", "echo {}").stdout


@pytest.mark.parametrize(
    ("source", "state", "words"),
    [
        ("print(json.dumps([['Refunds are final.', 'Let customers undo any refund.']]))", "ok", "found the conflict"),
        ("print('{}')", "warning", "missed a plain conflict"),
        ("sys.exit('Please log in.')", "failed", "It said: Please log in."),
    ],
)
def test_doctor_asks_the_judge(tmp_path, rotgauge, source, state, words):
    with ScriptedUpstream() as upstream:
        flags = ["--upstream", upstream.url, "--data-dir", "data", "--judge-command", program(tmp_path, source)]
        line = rotgauge("doctor", *flags).stdout.splitlines()[-1]
    assert line.split()[:2] == [state, "judge"]
    assert words in line
