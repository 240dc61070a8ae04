import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from rotgauge.engine import Engine
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.settings import Settings
from rotgauge.store import Store

LOOPBACK = "--upstream=http://127.0.0.1:1"
ROTGAUGE = [sys.executable, "-m", "rotgauge"]

BOTH_VENDORS = """
import json, os, urllib.request
body = json.dumps({"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}).encode()
for url in (os.environ["OPENAI_BASE_URL"] + "/chat/completions", os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"):
    urllib.request.urlopen(url, body).read()
raise SystemExit(7)
"""


@pytest.mark.parametrize("capture", [None, "metrics"])
def test_it_relays_to_the_variables_that_it_replaces_and_stores_the_turns(rotgauge, tmp_path, capture):
    with ScriptedUpstream() as first, ScriptedUpstream() as second:
        env = {"OPENAI_BASE_URL": f"{first.url}/v1", "ANTHROPIC_BASE_URL": f"{second.url}/claude"}
        env["ROTGAUGE_CAPTURE"] = capture
        result = rotgauge("run", "--data-dir=data", "--agent=a b", "--", sys.executable, "-c", BOTH_VENDORS, env=env)
    assert [r.path for r in first.received + second.received] == ["/v1/chat/completions", "/claude/v1/messages"]
    assert (result.exit_code, result.stdout, "2 turns" in result.stderr) == (7, "", True)
    with Store(Settings(data_dir=tmp_path / "data")) as store:
        turn = json.loads(bytes(store.conversation(store.conversations(agent="a b").items[0].id)[1][0]))
        assert (b"Hello" in (store.bodies(turn["id"])[0] or b"")) == (capture is None)


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        (["true"], 0, "saw no request"),
        (["sh", "-c", "kill -9 $$"], 137, "saw no request"),
        (["no-such-program"], 127, "no-such-program: no such command"),
        (["./"], 126, "cannot run"),
        ([sys.executable, "-c", BOTH_VENDORS], 1, "1 of 1 requests failed"),
    ],
)
def test_it_exits_as_the_command_did(rotgauge, command, status, said):
    result = rotgauge("run", LOOPBACK, "--", *command)
    assert (result.exit_code, said in result.stderr) == (status, True)


def test_a_bad_variable_is_named_but_not_quoted(rotgauge):
    result = rotgauge("run", "--", "true", env={"OPENAI_BASE_URL": "hunter2"})
    assert (result.exit_code, "OPENAI_BASE_URL" in result.stderr, "hunter2" in result.stderr) == (2, True, False)


COUNTS_SIGNALS = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, wanted := {signal.SIGINT, signal.SIGTERM})
signal.alarm(60)
print("ready", os.isatty(0), os.isatty(1), flush=True)
while signal.sigwait(wanted) == signal.SIGINT:
    print("interrupted", flush=True)
raise SystemExit(5)
"""
TAKES_THE_TERMINAL = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
if os.isatty(0):
    os.login_tty(os.dup(0))
else:
    os.setsid()
os.execv(sys.argv[1], sys.argv[1:])
"""
COUNTER = [sys.executable, "-c", TAKES_THE_TERMINAL, *ROTGAUGE, "run", LOOPBACK, "--", sys.executable, "-c"]


def test_signals_are_passed_on():
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COUNTER, COUNTS_SIGNALS], text=True, **pipes) as process:
        assert process.stdout.readline() == "ready False False\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        process.terminate()
    assert process.returncode == 5


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)
    return seen


def test_the_command_has_the_terminal_to_itself_and_gets_ctrl_c_once():
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COUNTER, COUNTS_SIGNALS], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        assert read_until(ours, b"\n") == b"ready True True\r\n"
        os.write(ours, b"\x03")
        read_until(ours, b"interrupted")
        process.terminate()
        assert b"interrupted" not in read_until(ours, b"saw no request")
    os.close(ours)
    assert process.returncode == 5


def test_check_shows_its_progress_on_a_terminal_and_keeps_it_out_of_the_results(tmp_path):
    (tmp_path / "log.json").write_text('[{"role": "user", "content": "Hi"}]')
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    done = subprocess.run([*ROTGAUGE, "check", tmp_path], stdout=subprocess.PIPE, stderr=theirs, env=env, check=True)
    os.close(theirs)
    assert b"Reading" in read_until(ours, b"35/35 bytes")
    os.close(ours)
    assert done.stdout.endswith(b"\n1 turn in 1 conversation: no findings.\n")
    assert b"Reading" not in done.stdout


ORDER_DESK = """
import json, openai
client = openai.OpenAI(api_key="none")
system = "Jesteś asystentem obsługi zamówień. Każdą odpowiedź kończ linią 'ŹRÓDŁO: <nazwa systemu>'."
def ask(count, more=""):
    orders = [{"id": f"ZAM-{n:05}", "klient": f"Klient {n}", "kwota": n * 37 % 900, "status": "wysłane"} for n in range(count)]
    data = f"Wynik narzędzia:\\n{json.dumps(orders, ensure_ascii=False)}\\n\\n" if count else ""
    user = f"{data}Ile zamówień czeka na wysyłkę?{more}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    client.chat.completions.create(model="gpt-4o-mini", messages=messages)
for count in (0, 50, 200, 600):
    for _ in range(3):
        ask(count)
for _ in range(3):
    ask(600, " Pamiętaj o linii ŹRÓDŁO na końcu.")
"""  # noqa: E501


def test_a_plain_sdk_script_gets_the_curve_the_causes_and_what_the_reminder_won(rotgauge):
    def slips(received):
        keeps = received.tokens < 4000 or "Pamiętaj" in received.body["messages"][-1]["content"]
        return "Żadne zamówienie nie czeka na wysyłkę." + ("\nŹRÓDŁO: ERP" if keeps else "")

    with ScriptedUpstream(slips) as upstream:
        result = rotgauge("run", f"--upstream={upstream.url}", "--", sys.executable, "-c", ORDER_DESK)
    assert (result.exit_code, len(upstream.received)) == (0, 15)
    assert "Causes: instruction-dilution, tool-output-share" in result.stderr
    curve = re.findall(r"[#.]{10}  (.*)", result.stderr)
    assert curve == ["3 of 3", "3 of 3", "0 of 3", "0 of 3", "3 of 3, with a reminder"]


def test_requests_that_the_engine_failed_on_were_still_seen(rotgauge, monkeypatch):
    monkeypatch.setattr(Engine, "_read", lambda *_: 1 / 0)
    with ScriptedUpstream() as upstream:
        said = rotgauge("run", f"--upstream={upstream.url}", "--", sys.executable, "-c", BOTH_VENDORS).stderr
    assert "2 of 2 requests to a model were relayed, but not analysed" in said
    assert ("ZeroDivisionError at engine/" in said, "saw no request" in said) == (True, False)


@pytest.mark.parametrize(("path", "times"), [("/anthropic", 2), ("/anthropic/v1", 0), ("", 0)])
def test_a_404_for_want_of_a_version_is_explained_in_the_log_and_at_the_end(rotgauge, path, times):
    with ScriptedUpstream(lambda sent: Say("No route.", status=404 if sent.api == "messages" else 200)) as upstream:
        flags = (f"--upstream={upstream.url}{path}", "--log-level=warning")
        result = rotgauge("run", *flags, "--", sys.executable, "-c", BOTH_VENDORS)
    assert result.stderr.count("add /v1") == times
