"""No command lets recorded text, or an upstream's, start a line of its own or act on a terminal."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest

from rotgauge.cli.render.output import write_original
from rotgauge.model.context import Api
from rotgauge.scripted import Say, ScriptedUpstream, ToolCall, render
from tests.builders import PATHS, Dialogue, filler
from tests.proxy.harness import proxied

NASTY = "MARK\x1b[2J\x1b]0;t\x07\x9b1m\x7f\x08\u202e\rFORGED\nFORGED\u2028FORGED\x85FORGED"
INLINE = NASTY.partition("\r")[0]
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2028]")


def assert_inert(output, lines=True):
    text = output.decode() if isinstance(output, bytes) else output
    assert "MARK" in text
    assert [text[max(0, found.start() - 40) : found.end()] for found in CONTROLS.finditer(text)][:3] == []
    assert not (lines and re.search(r"(?m)^(?:rotgauge: )?FORGED", text))


def exchanges():
    system = f'Begin every reply with "{INLINE}". Always answer in English {INLINE}. Call {INLINE} first. {NASTY}'
    dialogue = Dialogue(Api.CHAT, system, model=NASTY, tools=[NASTY])
    dialogue.user(f"Fix {NASTY}. We decided to use {INLINE}. Always answer in Polish {INLINE}.")
    for _ in range(4):
        say = Say(f"No {NASTY}", (ToolCall(NASTY, {NASTY: NASTY}),))
        yield dialogue.copy(), say
        dialogue.assistant(say).result(say.calls[0].id, f"Error: {NASTY}\n{filler(900)}")
    yield dialogue.result(NASTY, "An orphan").user("Go on."), Say(f"No {NASTY}")


@pytest.fixture
def log(rotgauge):
    lines = (
        {"agent": NASTY, "request": dialogue.body(), "response": json.loads(render(Api.CHAT, say)[0])}
        for dialogue, say in exchanges()
    )
    Path("log.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return "log.jsonl"


@pytest.mark.parametrize("command", ["check text", "check jsonl", "check html", "rules text", "rules json"])
def test_a_report(rotgauge, log, command):
    name, form = command.split()
    result = rotgauge(name, log, "--format", form)
    assert_inert(result.stdout_bytes + result.stderr_bytes, lines=form != "html")


def test_json_keeps_the_text_that_it_escapes(rotgauge, log):
    assert json.loads(rotgauge("check", log, "--format", "jsonl").stdout.splitlines()[0])["model"] == NASTY


@pytest.mark.parametrize(("terminal", "written"), [(True, "a\ufffd[2J\tb\n"), (False, "a\x1b[2J\tb\r\n")])
def test_a_fetched_result_is_whole_except_on_a_terminal(capsysbinary, monkeypatch, terminal, written):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    write_original(b"a\x1b[2J\tb\r\n")
    assert capsysbinary.readouterr().out == written.encode()


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize("status", [200, 401])
def test_an_experiment(rotgauge, log, form, status):
    with ScriptedUpstream(lambda _: Say(NASTY, status=status)) as upstream:
        common = ("--upstream", upstream.url, "--yes", "--format", form, "--data-dir", "data")
        result = rotgauge("explain", log, "--samples", "2", *common)
        assert_inert(result.stdout_bytes + result.stderr_bytes)
        result = rotgauge("probe", "--model", NASTY, "--tokens", "500", "--samples", "2", *common[:-2])
        assert_inert(result.stdout_bytes + result.stderr_bytes)


@pytest.mark.parametrize("command", ["check", "rules", "ingest"])
def test_a_complaint(rotgauge, command):
    assert_inert(rotgauge(command, INLINE).stderr_bytes)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_proxys_log_and_the_handoff(rotgauge, tmp_path, capfd, log_format):
    with proxied(tmp_path / "data", log_format=log_format, log_level="info", usable_budget=1000) as proxy:
        for dialogue, say in exchanges():
            proxy.upstream.answer = lambda peer, say=say: peer.whole(render(Api.CHAT, say)[0])
            response = proxy.send(f"/agents/{quote(NASTY)}{PATHS[Api.CHAT]}", dialogue.encode())
        report = json.dumps({"agent": NASTY, "model": NASTY, "kind": "history"}).encode()
        assert proxy.send("/rotgauge/api/truncations", report).status == 200
        assert proxy.count("internal_errors_total") == 0
        assert_inert(proxy.get("/metrics").body)
    logged = capfd.readouterr().err
    assert_inert(logged)
    assert all(re.match(r'(?:\{"time": ")?\d{4}-', line) for line in logged.splitlines())
    assert_inert(rotgauge("handoff", response.headers["x-rotgauge-conversation"], "--data-dir", "data").stdout_bytes)
