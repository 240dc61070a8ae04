import json
import os
from pathlib import Path

import pytest

from rotgauge.judge.prompts import Prompt
from rotgauge.settings import SettingsError, load
from tests.builders import Dialogue
from tests.judge.helpers import Judged, program
from tests.proxy.harness import PATIENCE

PROMPT = Prompt("conflicts", "Zażółć $HOME `id`")


def test_it_reads_the_prompt_in_an_empty_folder_with_no_shell_and_no_way_back_to_the_proxy(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://localhost:8417")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:11434/v1")
    monkeypatch.setenv("ROTGAUGE_ADMIN_TOKEN", "secret")
    source = "print(json.dumps([[prompt, sys.argv[1:], os.getcwd(), os.listdir(), dict(os.environ)]]))"
    driver = Judged(judge_command=f"{program(tmp_path, source)} '$HOME' *")
    ((prompt, arguments, folder, files, variables),) = driver.judge.ask(PROMPT)
    assert (prompt, arguments, files) == (PROMPT.text, ["$HOME", "*"], [])
    assert not Path(folder).exists()
    assert variables["OPENAI_BASE_URL"] == "http://127.0.0.1:11434/v1"
    assert not {"ANTHROPIC_BASE_URL", "ROTGAUGE_ADMIN_TOKEN"} & variables.keys()


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("sys.exit('the key sk-123 is wrong')", "ended with status 1."),
        ("print('Sure!')", "did not answer with the JSON"),
        ("pass", "did not answer with the JSON"),
        ("while True: print('x' * 100_000)", "too long an answer"),
    ],
)
def test_a_failure_is_named_without_the_command_s_own_words(tmp_path, source, fault):
    driver = Judged(judge_command=program(tmp_path, source))
    assert driver.judge.ask(PROMPT) is None
    assert fault in driver.faults[0][0]
    assert "sk-123" not in driver.faults[0][0]


def test_an_empty_object_means_that_nothing_was_found(tmp_path):
    assert Judged(judge_command=program(tmp_path, "print('{}')")).judge.ask(PROMPT) == []


def test_a_missing_program_is_named():
    driver = Judged(judge_command="no-such-judge --key sk-123")
    assert driver.judge.ask(PROMPT) is None
    assert driver.faults[0][0].startswith("The judge command no-such-judge was not found")


def test_a_slow_command_is_given_up(tmp_path):
    driver = Judged(judge_command=program(tmp_path, "import time; time.sleep(600)"), judge_timeout=0.1)
    assert driver.judge.ask(PROMPT) is None
    assert "did not answer in 0.1 s" in driver.faults[0][0]


def test_closing_kills_the_command_and_its_children(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    source = (
        f"import time\nheld = open({str(pipe)!r}, 'w')\nos.fork()\nprint(1, file=held, flush=True)\ntime.sleep(600)"
    )
    driver = Judged(judge_command=program(tmp_path, source), judge_timeout=PATIENCE)
    future = driver.judge.start(lambda: driver.judge.ask(PROMPT))
    with pipe.open() as held:
        assert held.readline() + held.readline() == "1\n1\n"
        driver.judge.close()
        assert held.read() == ""  # it ends only when both processes have
    assert future.result(PATIENCE) is None


def test_its_own_prompt_is_not_judged_if_it_comes_back_through_the_proxy(tmp_path):
    driver = Judged(judge_command=program(tmp_path, "print('{}')"), judge_replies=1)
    driver.send(Dialogue(system="You are a helpful assistant.").user(PROMPT.text), "{}")
    assert not driver.calls


def test_it_is_not_taken_from_a_settings_file_that_was_only_found(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("rotgauge.toml").write_text(f"judge_command = {json.dumps('llm')}\nmax_images = 3\n")
    assert (load().judge_command, load().max_images) == (None, 3)
    assert "--config rotgauge.toml" in capsys.readouterr().err
    assert load(config=Path("rotgauge.toml")).judge_compiles


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ({"judge_command": "llm 'a"}, "no closing quotation"),
        ({"judge_command": "llm | tee log"}, "no shell"),
        ({"judge_command": " "}, "expected a command"),
        ({"judge_replies": "10%"}, "there is no judge"),
        ({"judge_command": "llm", "judge_replies": "2"}, "--judge-replies"),
    ],
)
def test_a_bad_flag_is_named(flags, fault):
    with pytest.raises(SettingsError, match=fault):
        load(flags)
