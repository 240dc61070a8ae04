import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from rotgauge.cli import doctor_checks
from rotgauge.settings import Settings
from rotgauge.upstream import ANTHROPIC_VARIABLES, OPENAI_VARIABLES


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in (*OPENAI_VARIABLES, *ANTHROPIC_VARIABLES):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.path, self.headers["authorization"]))
            self.send_response_only(server.status)
            self.end_headers()

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response_only(401 if self.path == "/anthropic/v1/messages" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def states(result):
    return [" ".join(line.split()[:2]) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("status", "state"), [(200, "ok"), (401, "ok"), (404, "warning"), (301, "warning"), (503, "failed")]
)
def test_it_asks_only_for_the_models_and_sends_no_key(rotgauge, server, status, state):
    server.status = status
    result = rotgauge("doctor", f"--upstream={server.url}/v1", env={"OPENAI_API_KEY": "hunter2"})
    assert states(result) == ["ok configuration", "ok store", f"{state} upstream"]
    assert (result.exit_code, "Fix:" in result.stdout) == (state == "failed", state != "ok")
    assert server.seen == [("/v1/models", None)]


@pytest.mark.parametrize(
    ("url", "status", "said"),
    [
        ("http://u:hunter2@127.0.0.1:1/hunter2?key=hunter2", 1, "unreachable"),
        ("http://127.0.0.1:1/hunter2/chat/completions", 1, "an endpoint's"),
        ("http://127.0.0.1:8417/v1", 1, "own address"),
        ("u:hunter2@127.0.0.1:1", 2, "http://"),
    ],
)
def test_a_bad_upstream_is_explained_without_its_secrets(rotgauge, url, status, said):
    result = rotgauge("doctor", f"--upstream={url}")
    assert (result.exit_code, said in result.stdout, "hunter2" in result.output) == (status, True, False)


def test_a_bad_store_does_not_hide_the_upstream(rotgauge, server):
    result = rotgauge("doctor", f"--upstream={server.url}", "--store=mysql://u:hunter2@127.0.0.1/db")
    assert states(result) == ["ok configuration", "failed store", "ok upstream"]
    assert (result.exit_code, "hunter2" in result.output) == (1, False)


@pytest.mark.parametrize(("more", "state"), [(-1, "warning"), (0, "ok"), (1, "ok")])
def test_a_full_disk_is_a_warning(rotgauge, server, monkeypatch, more, state):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=doctor_checks.LEAST_FREE_BYTES + more))
    assert states(rotgauge("doctor", f"--upstream={server.url}"))[1] == f"{state} store"


def test_which_upstreams_are_examined(monkeypatch):
    def hosts(**fields):
        return {target.host: name for target, name in doctor_checks.targets_of(Settings(**fields)).items()}

    defaults = {"api.openai.com": "default", "api.anthropic.com": "default"}
    assert hosts() == defaults
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8417/v1")
    assert hosts() == defaults
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://b")
    assert hosts() == {"b": "ANTHROPIC_BASE_URL"}
    assert hosts(upstream="http://a", agents={"x": {"upstream": "http://c"}}) == {
        "a": "upstream",
        "c": "agents.x.upstream",
    }


@pytest.mark.parametrize(("path", "is_missing"), [("/anthropic", True), ("/anthropic/v1", False), ("/other", False)])
def test_it_finds_that_an_anthropic_gateways_url_lacks_its_version(rotgauge, server, path, is_missing):
    server.status = 404
    result = rotgauge("doctor", f"--upstream={server.url}{path}")
    assert (result.exit_code, "add /v1" in result.stdout) == (is_missing, is_missing)
