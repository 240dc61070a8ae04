import re
import socket
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from rotgauge import server
from rotgauge.cli.ingest.reporter import Reporter
from rotgauge.cli.ingest.scanner import MAX_LINE, Scanner
from rotgauge.settings import Settings
from rotgauge.testing import ScriptedProxy

FIRST = "Multi-image turn truncated: 14 images, sending first 10"
LOG = f"{FIRST}\r\nall well\n\x1b[33mTool output\x1b[0m truncated\n{FIRST}".encode() + b"\n\xff\x00 no end"


@pytest.fixture(scope="module")
def url():
    with ScriptedProxy() as proxy:
        yield proxy.url


@pytest.fixture
def unserved():
    """A port of the test's own. It refuses connections until it listens, and then never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held, f"http://127.0.0.1:{held.getsockname()[1]}"


def counted(url, agent):
    series = re.findall(rf'agent="{agent}",kind="(\w+)".*"agent"}} (\d+)', httpx.get(f"{url}/metrics").text)
    return {kind: int(count) for kind, count in series if count != "0"}


def test_the_log_is_copied_and_its_warnings_are_counted(rotgauge, url):
    result = rotgauge("ingest", "--proxy", f"{url}/agents/slides/v1/", input=LOG)
    assert (result.exit_code, result.stdout_bytes, result.stderr) == (0, LOG, "")
    assert counted(url, "slides") == {"newest_image": 2, "tool_output": 1}


@pytest.mark.parametrize(("flag", "more"), [("default-patterns", {"tool_output": 1}), ("no-default-patterns", {})])
def test_patterns_come_before_the_defaults(rotgauge, url, flag, more):
    Path("rotgauge.toml").write_text("[ingest_patterns]\nhistory = ['ALL WELL']\nreply = 'end$'\nignore = 'first'")
    Path("a.log").write_bytes(LOG)
    rotgauge("ingest", "a.log", "--proxy", url, "--agent", flag, "--pattern", "other=no end|Multi", f"--{flag}")
    assert counted(url, flag) == {"history": 1, "other": 1, **more}


@pytest.mark.parametrize("listens", [False, True])
def test_a_proxy_that_is_down_or_silent_is_named_once(rotgauge, unserved, listens, monkeypatch):
    monkeypatch.setattr("rotgauge.cli.ingest.reporter.PARTING_SECONDS", 0.1)
    if listens:
        unserved[0].listen()
    result = rotgauge("ingest", "--proxy", unserved[1], input=LOG * 500)
    assert (result.exit_code, result.stdout_bytes) == (0, LOG * 500)
    assert result.stderr.count("\n") == result.stderr.count(f"cannot report to the proxy at {unserved[1]}") == 1


def test_counts_wait_for_a_proxy_that_comes_later(unserved, tmp_path):
    held, url = unserved
    warned = threading.Event()
    courier = Reporter(urlsplit(url), "late", lambda _: warned.set())
    courier.add("history")
    assert warned.wait(30)
    courier.add("history")
    held.close()
    with server.running(Settings(port=urlsplit(url).port, upstream="http://127.0.0.1:1", data_dir=tmp_path), log=False):
        courier.close()
        assert counted(url, "late") == {"history": 2}


def test_half_a_line_is_passed_on_while_the_log_is_open(url):
    command = [sys.executable, "-m", "rotgauge", "ingest", "--proxy", url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        watchdog = threading.Timer(60, child.kill)
        watchdog.start()
        child.stdin.write(b"> ")
        echoed = child.stdout.read(2)
        watchdog.cancel()
    assert (echoed, child.returncode) == (b"> ", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.log"], "missing.log: No such file"),
        (["--pattern", "histry=x"], "Choose from: newest_image"),
        (["--pattern", "history=("], "no regular expression"),
        (["--pattern", "x"], "KIND=REGEX"),
        (["--proxy", "localhost"], "--proxy"),
        (["--no-default-patterns"], "nothing to look for"),
    ],
)
def test_bad_usage(rotgauge, url, arguments, cause):
    result = rotgauge("ingest", "--proxy", url, *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def scan(data, size):
    scanner = Scanner([], True, pytest.fail)
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    return [kind for chunk in [*chunks, b""] for kind in scanner.feed(chunk)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1250"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_encoding_and_chunking_change_nothing(encoding, size):
    assert scan(f"{FIRST}\rżółć\r\nhistory trimmed".encode(encoding), size) == ["newest_image", "history"]


@pytest.mark.parametrize(("over", "kinds"), [(-1, ["history"]), (0, ["history"]), (1, [])])
def test_only_the_start_of_a_long_line_is_read(over, kinds):
    assert scan(b"history trimmed".rjust(MAX_LINE + over) + b"\n", 1000) == kinds
