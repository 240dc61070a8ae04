import re
import socket
import subprocess
import sys

import httpx

from rotgauge.cli.serve import banner
from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import Settings
from tests.builders import Dialogue

LOOPBACK = "--upstream=http://127.0.0.1:1"


def test_the_printed_base_url_works_with_the_flags(tmp_path):
    flags = ["--port=0", f"--data-dir={tmp_path}", "--remedy=remind", "--remind-when=always", "--reminder=Be brief."]
    with ScriptedUpstream(lambda _: "Hi") as upstream:
        command = [sys.executable, "-m", "rotgauge", "serve", f"--upstream={upstream.url}", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as process:
            try:
                url = next(match[1] for line in process.stdout if (match := re.search(r"OPENAI_BASE_URL=(\S+)", line)))
                with httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=30) as client:
                    reply = client.post(f"{url}/chat/completions", json=Dialogue().user("Hello").body())
            finally:
                process.terminate()
    assert reply.json()["choices"][0]["message"]["content"] == "Hi"
    assert b"Be brief." in upstream.received[0].raw


def test_the_banner_names_the_upstream_without_its_secrets():
    text = banner(Settings(upstream="https://u:hunter2@host:8/hunter2/v1?key=hunter2"), "http://proxy")
    assert ("https://host:8" in text, "hunter2" in text) == (True, False)
    assert "OpenAI, Anthropic and Google" in banner(Settings(), "http://proxy")


def test_a_bad_setting_stops_it(rotgauge):
    result = rotgauge("serve", LOOPBACK, "--remedy=remnd")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("rotgauge: flag --remedy: bad value 'remnd' for remedy. Did you mean remind?")


def test_a_port_in_use_stops_it(rotgauge):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = rotgauge("serve", LOOPBACK, f"--port={taken.getsockname()[1]}")
    assert (result.exit_code, result.stdout, "in use" in result.stderr) == (2, "", True)


def test_a_data_folder_that_is_a_file_stops_it(rotgauge, tmp_path):
    (tmp_path / "taken").touch()
    result = rotgauge("serve", LOOPBACK, "--port=0", "--data-dir=taken")
    assert (result.exit_code, "taken" in result.stderr) == (2, True)


def test_a_remedy_that_stores_text_stops_it_at_metrics(rotgauge):
    result = rotgauge("serve", LOOPBACK, "--remedy=ledger", "--capture=metrics")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("rotgauge: flag --remedy: remedy: ledger must store")
