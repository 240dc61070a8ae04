import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from openai.types.chat import ChatCompletion
from typer.testing import CliRunner

import rotgauge
import rotgauge.testing
from rotgauge.cli.application import app

MESSAGES = [{"role": "system", "content": "Reply only in JSON."}, {"role": "user", "content": "List the orders."}]
BODY = {"model": "gpt-4o", "messages": MESSAGES}
PROSE = {"role": "assistant", "content": "Here they are."}
REPLY = {"id": "a", "object": "chat.completion", "created": 0, "model": "gpt-4o"}
REPLY["choices"] = [{"index": 0, "message": PROSE, "finish_reason": "stop"}]


def lasting(record):
    return {key: value for key, value in record.items() if key not in ("id", "conversation", "time", "source")}


def test_the_public_names():
    def public(kind):
        return " ".join(name for name in dir(kind) if not name.startswith("_"))

    assert rotgauge.__all__ == ["Inspector", "inspect"]
    assert rotgauge.testing.__all__ == ["Say", "ScriptedProxy", "ToolCall", "rotgauge_proxy"]
    assert public(rotgauge.Inspector) == "diagnosis inspect unroll"
    assert public(rotgauge.testing.ScriptedProxy) == (
        "assert_images assert_messages assert_no_findings base_url configure findings images messages records reply "
        "requests script url"
    )
    assert not hasattr(rotgauge, "Engine")


def test_importing_the_package_or_loading_the_plugin_imports_nothing_else():
    code = (
        "import sys, pytest; before = set(sys.modules); import rotgauge.testing as plugin;"
        "[getattr(plugin, name) for name in dir(plugin)]; print(*sorted(set(sys.modules) - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["rotgauge", "rotgauge.testing"]


def test_each_form_gives_the_record_that_check_prints():
    exchange = {"request": BODY, "response": REPLY}
    printed = CliRunner().invoke(app, ["check", "-", "--format", "jsonl"], input=json.dumps(exchange)).stdout
    expected = lasting(json.loads(printed.splitlines()[0]))
    assert "rule-broken" in [finding["code"] for finding in expected["findings"]]
    text = json.dumps(BODY)
    assert lasting(rotgauge.inspect(exchange)) == expected
    for body in (BODY, text, "\ufeff" + text, text.encode(), text.encode("utf-16")):
        assert lasting(rotgauge.inspect(body, response=REPLY)) == expected
    for response in (json.dumps(REPLY), json.dumps(REPLY).encode(), ChatCompletion(**REPLY)):
        assert lasting(rotgauge.inspect(BODY, response=response)) == expected


def test_keywords_are_the_agent_and_the_settings(tmp_path):
    (tmp_path / "a.toml").write_text("[agents.orders]\nusable_budget = 7000")
    record = rotgauge.inspect(MESSAGES, agent="orders", usable_budget="5k", remedy=["remind"], remind_when="always")
    assert (record["agent"], record["budget"]["usable"], record["remedies"]) == ("orders", 5000, [])
    assert rotgauge.inspect(BODY, agent="orders", config=tmp_path / "a.toml")["budget"]["usable"] == 7000


def test_an_inspector_links_turns_and_diagnoses_them():
    inspector = rotgauge.Inspector()
    with pytest.raises(ValueError, match="No turn"):
        inspector.diagnosis()
    messages = [{"role": "user", "content": "Hello"}, PROSE, {"role": "user", "content": "Thanks"}]
    first, second = inspector.unroll(messages)
    third = inspector.inspect([*messages, PROSE, {"role": "user", "content": "Bye"}])
    assert [(r["conversation"], r["turn"]) for r in (second, third)] == [(first["conversation"], n) for n in (2, 3)]
    assert inspector.diagnosis() == inspector.diagnosis(first["conversation"])
    assert inspector.diagnosis()["causes"] == []
    with pytest.raises(ValueError, match="No conversation"):
        inspector.diagnosis("c_1")


@pytest.mark.parametrize(
    ("body", "keywords", "cause"),
    [
        ("{", {}, "not valid JSON at line 1"),
        ("{}\n{}", {}, "one request at a time"),
        (b'{"a": "\xff"}', {}, "not UTF-8"),
        (None, {}, "not a request"),
        ([], {}, "must hold messages"),
        (Path("a.json"), {}, "file's content"),
        (BODY, {"response": 3}, '"response" must be'),
        (BODY, {"agent": 3}, "`agent` must be"),
        (BODY, {"usable_budgt": 1}, "Did you mean usable_budget"),
        (BODY, {"max_images": 0}, "max_images"),
    ],
)
def test_bad_input_names_its_cause(body, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        rotgauge.inspect(body, **keywords)


def test_the_documented_example_runs():
    names = {}
    exec(
        re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/testing.md").read_text(), re.S)[-1], names
    )
    assert names["record"]["budget"]["usable"] == 60_000
