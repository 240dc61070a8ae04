import io
import json

import pytest
import typer

from rotgauge.cli import experiment
from rotgauge.experiments import Spend, Trial
from rotgauge.model.context import Api
from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import Settings, save_budget

BODY = b'{"model":"m","messages":[{"role":"user","content":"Hi"}]}'


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _no_keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("keys", "typed", "yes", "code", "said"),
    [
        (io.StringIO, "y\n", False, 2, "Give --yes"),
        (Keyboard, "\n", False, 2, "nothing was sent"),
        (Keyboard, "", False, 2, "nothing was sent"),
        (Keyboard, "Y\n", False, 0, "Spent 2 requests"),
        (io.StringIO, "", True, 0, "2 of 2  plain"),
    ],
)
def test_nothing_is_sent_without_consent(monkeypatch, capsys, keys, typed, yes, code, said):
    monkeypatch.setattr("sys.stdin", keys(typed))
    ended = 0
    with ScriptedUpstream() as model:
        try:
            with experiment.running(Settings(upstream=model.url), Api.CHAT, "m", Spend(2, 1200), yes=yes) as runner:
                runner.one(Trial(Api.CHAT, BODY, lambda _: True, "plain"), 2)
            experiment.finish(runner)
        except typer.Exit as error:
            ended = error.exit_code
    out, err = capsys.readouterr()
    assert (ended, len(model.received), out) == (code, 0 if code else 2, "")
    assert "2 requests with about 1,200 input tokens" in err
    assert said in err


@pytest.mark.parametrize(
    ("model", "upstream", "key", "api"),
    [
        ("gpt-4o", None, "ANTHROPIC_API_KEY", Api.CHAT),
        ("claude-sonnet-4-5", None, "OPENAI_API_KEY", Api.MESSAGES),
        ("claude-sonnet-4-5", "http://127.0.0.1:1", "ANTHROPIC_API_KEY", Api.MESSAGES),
        ("claude-sonnet-4-5", "http://127.0.0.1:1", "OPENAI_API_KEY", Api.CHAT),
        ("anthropic/claude-sonnet-4.5", "http://127.0.0.1:1", "OPENAI_API_KEY", Api.CHAT),
        ("glm-5", "http://127.0.0.1:1/anthropic", "ANTHROPIC_API_KEY", Api.MESSAGES),
    ],
)
def test_the_api_is_guessed(monkeypatch, model, upstream, key, api):
    monkeypatch.setenv(key, "k")
    assert experiment.api_of(None, model, Settings(upstream=upstream)) is api


def test_check_uses_a_saved_budget(rotgauge, tmp_path):
    save_budget(tmp_path, "m", 700)
    result = rotgauge("check", "-", "--format", "jsonl", input=BODY, env={"ROTGAUGE_DATA_DIR": str(tmp_path)})
    assert json.loads(result.stdout)["budget"] == {"usable": 700, "nominal": None, "basis": "measured"}
