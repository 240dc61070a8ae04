import json
from pathlib import Path

import pytest

from rotgauge.cli.run.environment import Launch
from rotgauge.settings import Settings

PROXY = "http://127.0.0.1:9"

OVERRIDE = ["--settings", json.dumps({"env": {"ANTHROPIC_BASE_URL": PROXY}})]


@pytest.fixture
def launch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment = {"HOME": str(tmp_path / "home"), "ANTHROPIC_BASE_URL": "http://variable"}
    return lambda *command, **settings: Launch(Settings(**settings), command, environment)


def write(name, url, **more):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": url, **more}}))


def test_the_variable_is_enough_when_no_settings_name_a_url(launch):
    started = launch("claude", "-p", "Hi")
    assert (started.settings.anthropic_base, started.command(PROXY)) == ("http://variable", ("claude", "-p", "Hi"))


@pytest.mark.parametrize("command", [["claude"], ["npx", "@anthropic-ai/claude-code@latest"]])
def test_the_users_url_becomes_the_upstream_and_is_overridden(launch, command):
    write("home/.claude/settings.json", "http://gateway/anthropic")
    started = launch(*command, "Hi")
    assert started.settings.anthropic_base == "http://gateway/anthropic"
    assert started.command(PROXY) == [*command, *OVERRIDE, "Hi"]
    assert launch(*command, "--setting-sources=project").settings.anthropic_base == "http://variable"


def test_a_projects_url_gets_no_key_before_the_user_trusts_it(launch):
    write("home/.claude/settings.json", "http://gateway")
    write(".claude/settings.json", "http://project")
    with pytest.raises(ValueError, match="If you trust this project"):
        launch("claude")
    assert launch("claude", upstream="http://project").command(PROXY) == ["claude", *OVERRIDE]
    assert launch("claude", "-p", "Hi").settings.anthropic_base == "http://project"  # that mode asks nothing


def test_the_commands_own_settings_are_kept_in_a_private_file(launch):
    write("mine.json", "http://mine", KEY="hunter2")
    started = launch("claude", "--settings", "mine.json", "Hi")
    *_, flag, name, task = started.command(PROXY)
    assert (flag, task, started.settings.anthropic_base) == ("--settings", "Hi", "http://mine")
    assert json.loads(Path(name).read_text()) == {"env": {"ANTHROPIC_BASE_URL": PROXY, "KEY": "hunter2"}}
    assert Path(name).stat().st_mode & 0o077 == 0
    del started
    assert not Path(name).exists()
