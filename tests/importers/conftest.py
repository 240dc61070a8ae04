import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from rotgauge import importers
from rotgauge.cli.application import app


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads bytes, text or one record as the file `log`, and gives its exchanges and its notices."""
    monkeypatch.chdir(tmp_path)

    def run(content, unroll=False):
        content = content if isinstance(content, bytes | str) else json.dumps(content)
        (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        notices = []
        return list(importers.read("log", notices.append, unroll=unroll)), notices

    return run


@pytest.fixture
def sent(read):
    """Reads a sound log, and gives the text of each message of each request."""

    def words(message):
        content = message["content"]
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

    def run(content):
        exchanges, notices = read(content)
        assert notices == []
        return [[words(message) for message in json.loads(one.call.body)["messages"]] for one in exchanges]

    return run


@pytest.fixture
def check(read):
    """Runs `rotgauge check` on what `read` takes. Each turn's record also has the `codes` of its findings."""

    def run(content, *flags):
        read(content)
        result = CliRunner().invoke(app, ["check", "--format", "jsonl", *flags, "log"], catch_exceptions=False)
        turns = [json.loads(line) for line in result.stdout.splitlines()]
        for turn in turns:
            turn["codes"] = {finding["code"] for finding in turn["findings"]}
        codes = {code for turn in turns for code in turn["codes"]}
        return SimpleNamespace(turns=turns, codes=codes, status=result.exit_code, stderr=result.stderr)

    return run
