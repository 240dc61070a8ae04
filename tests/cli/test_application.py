import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from rotgauge.cli.application import app

RECORD = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}).encode() + b"\n"
CHECK = [sys.executable, "-m", "rotgauge", "check", "-"]


def test_version(rotgauge):
    assert rotgauge("--version").stdout == f"rotgauge {version('rotgauge')}\n"


def test_help_cuts_no_command_short(rotgauge):
    commands = rotgauge("--help").stdout.split("Commands:")[1].strip().splitlines()
    assert [line for line in commands if line.endswith("...")] == []


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rotgauge", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"pydantic", "fastapi", "tiktoken", "sqlalchemy", "aiohttp", "rich.markdown"})


def test_every_flag_is_in_the_manual():
    pages = {path.stem: path.read_text(encoding="utf-8") for path in (Path(__file__).parents[2] / "docs").glob("*.md")}
    sections = dict(part.split("\n", 1) for part in pages["commands"].split("\n## "))
    sections["run"] += sections["serve"]
    sections |= dict.fromkeys(("probe", "explain"), pages["experiments"])
    for name, command in typer.main.get_command(app).commands.items():
        section = sections[name]
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert [flag for flag in flags if f"`{flag}" not in section] == []


@pytest.mark.parametrize("output", ["text", "jsonl"])
def test_a_closed_pipe_ends_quietly(output, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        command = [*CHECK, "--format", output]
        result = subprocess.run(command, input=RECORD, stdout=pipe, stderr=subprocess.PIPE, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_pipe_is_followed_and_ctrl_c_ends_it_quietly(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job inherits an ignored SIGINT.
    start = "import signal; signal.signal(2, signal.default_int_handler); from rotgauge.cli import main; main()"
    command = [sys.executable, "-c", start, "check", "-", "--format", "jsonl"]
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        process.stdin.write(RECORD)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["source"] == "<stdin>:1"
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")
