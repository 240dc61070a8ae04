"""`serve --workers`, as real processes."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, cycle
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rotgauge.model.context import Api
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.server import scratch
from rotgauge.server.supervisor import _share_of
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue
from tests.proxy.harness import BODY, CHAT, RawUpstream, reply
from tests.server.test_replicas import compacting, wrong_slice

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")
PATIENCE = 90
EVENTS = reply(stream=True)
TOKEN = "marked-admin-token-0123456789"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def state_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "Z"


class Crew:
    def __init__(self, process, upstream, folder):
        self.process, self.upstream, self.folder = process, upstream, folder
        ports = (int(m[1]) for line in process.stdout if (m := re.search(r"OPENAI_BASE_URL=\S+:(\d+)", line)))
        self.port = next(ports, None)
        assert self.port, process.stderr.read()
        self.first = self.workers()

    def workers(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def connect(self, worker):
        """A connection that this worker has accepted, since the others were paused."""
        others = set(self.workers()) - {worker}
        for other in others:
            os.kill(other, signal.SIGSTOP)
            until(lambda other=other: state_of(other) == "T")
        try:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
            assert json.loads(ask(connection, "/readyz"))["status"] == "ready"
            return closing(connection)
        finally:
            for other in others:
                os.kill(other, signal.SIGCONT)

    def is_stopping(self):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            return json.loads(ask(connection, "/readyz"))["status"] == "stopping"

    def stored(self):
        with Store(Settings(data_dir=self.folder / "data")) as store:
            return len(store.sizes("gpt-4o"))

    def is_gone(self):
        return {state_of(pid) for pid in self.first} == {"Z"} and not list((self.folder / "tmp").iterdir())


def ask(connection, path, body=None):
    connection.request("POST" if body else "GET", path, body, {} if body else {"authorization": f"Bearer {TOKEN}"})
    return connection.getresponse().read()


def scrape(connection):
    """Without the gauges of load, which move between two scrapes and end with their worker."""
    families = text_string_to_metric_families(ask(connection, "/metrics").decode())
    steady = [family for family in families if family.type != "gauge" or not family.name.startswith("rotgauge_")]
    return [sample for family in steady for sample in family.samples]


def total(samples, name, **labels):
    return sum(s.value for s in samples if s.name == f"rotgauge_{name}" and labels.items() <= s.labels.items())


def launch(folder, upstream, *more):
    (folder / "tmp").mkdir()
    flags = [f"--upstream={upstream}", "--port=0", "--data-dir=data", "--workers=2", f"--admin-token={TOKEN}"]
    return subprocess.Popen(
        [sys.executable, "-m", "rotgauge", "serve", *flags, *more],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp"), "ROTGAUGE_MAX_LABEL_VALUES": "3", "ROTGAUGE_PEER_WAIT": "60"},
        start_new_session=True,
    )


@pytest.fixture
def crew(tmp_path):
    with RawUpstream() as upstream, launch(tmp_path, upstream.url) as process:
        try:
            yield Crew(process, upstream, tmp_path)
        finally:
            process.kill()


@contextmanager
def open_streams(crew):
    """One in each worker, held after its first event until the yielded event is set."""
    release, (first, *rest) = threading.Event(), EVENTS
    crew.upstream.answer = lambda peer: (peer.stream(first), release.wait(PATIENCE), peer.chunks(*rest, b""))
    with ExitStack() as stack:
        stack.callback(release.set)
        responses = []
        for connection in [stack.enter_context(crew.connect(worker)) for worker in crew.workers()]:
            connection.request("POST", CHAT, Dialogue(model="gpt-4o").user(f"Task {len(responses)}").encode())
            responses.append(stack.enter_context(connection.getresponse()))
        yield release, responses


def test_metrics_are_whole_from_any_worker_and_outlive_one(crew):
    one, two = crew.first
    assert all(TOKEN not in Path(f"/proc/{pid}/cmdline").read_text() for pid in crew.first)
    with crew.connect(one) as a, crew.connect(two) as b:
        for connection, agents in ((a, "pq"), (b, "rstp"), (a, "sr")):
            for agent in agents:
                ask(connection, f"/agents/{agent}{CHAT}", BODY)
                until(lambda: total(scrape(a), "overhead_seconds_count") == len(crew.upstream.seen))
        before = scrape(a)
        assert scrape(b) == before
    assert total(before, "internal_errors_total") == 0
    counts = {s.labels["agent"]: s.value for s in before if s.name == "rotgauge_requests_total"}
    assert counts == {"p": 2, "q": 1, "r": 2, "other": 3}
    assert total(before, "context_tokens_count") == total(before, "context_tokens_bucket", le="+Inf") == 8
    (started,) = [sample for sample in before if sample.name == "process_start_time_seconds"]
    files = set((crew.folder / "tmp").rglob("*"))

    os.kill(one, signal.SIGKILL)
    (successor,) = until(lambda: set(crew.workers()) - {one, two})
    with crew.connect(successor) as c:
        assert [(sample.labels, sample.value) for sample in scrape(c) if sample not in before] == [
            ({"stage": "worker"}, 1)
        ]
        assert len(scrape(c)) == len(before)
        for agent in "pu":
            ask(c, f"/agents/{agent}{CHAT}", BODY)
        until(lambda: total(scrape(c), "requests_total") == 10)
        after = scrape(c)
    assert (total(after, "requests_total", agent="p"), total(after, "requests_total", agent="other")) == (3, 4)
    assert (total(after, "internal_errors_total", stage="worker"), started in after) == (1, True)
    assert set((crew.folder / "tmp").rglob("*")) == files

    crew.first.append(successor)
    with open_streams(crew) as (release, responses):
        crew.process.terminate()
        until(crew.is_stopping)
        release.set()
        assert [response.read() for response in responses] == [b"".join(EVENTS)] * 2
    out, log = crew.process.stdout.read(), crew.process.stderr.read()
    assert (crew.process.wait(PATIENCE), "OPENAI_BASE_URL" in out, crew.is_gone()) == (0, False, True)
    assert [line.split(None, 2)[2] for line in log.splitlines()] == [
        f"Listening on http://127.0.0.1:{crew.port} with 2 workers",
        f"Worker {one} was killed by signal 9. Starting another.",
    ]


def test_a_conversation_crosses_workers_and_a_second_interrupt_cuts_streams(crew):
    dialogue, conversations = Dialogue(system="You sort mail.", model="gpt-4o"), []
    with crew.connect(crew.first[0]) as a, crew.connect(crew.first[1]) as b:
        for number, connection in enumerate((a, b, a, b), 1):
            connection.request("POST", CHAT, dialogue.user(f"Letter {number}").encode())
            with connection.getresponse() as response:
                response.read()
            dialogue.assistant("Hi there")
            until(lambda number=number: total(scrape(a), "requests_total") == number)
            record = json.loads(ask(connection, f"/rotgauge/api/turns/{response.headers['x-rotgauge-turn']}"))
            conversations.append((record["conversation"], record["turn"]))
    assert conversations == [(conversations[0][0], number) for number in (1, 2, 3, 4)]

    with open_streams(crew) as (_, responses):
        os.killpg(crew.process.pid, signal.SIGINT)
        until(crew.is_stopping)
        os.killpg(crew.process.pid, signal.SIGINT)
        assert (crew.process.wait(PATIENCE), crew.is_gone()) == (0, True)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            responses[0].read()
    assert "Traceback" not in crew.process.stderr.read()


def test_two_workers_on_postgres_say_what_one_process_says(tmp_path, postgres_url):
    def run(folder, *flags):
        folder.mkdir()
        with ScriptedUpstream() as upstream, launch(folder, upstream.url, *flags) as process, ExitStack() as stack:
            stack.callback(process.terminate)
            crew, turns = Crew(process, upstream, folder), []
            connections = cycle([stack.enter_context(crew.connect(pid)) for pid in crew.first or [process.pid]])
            for dialogue, said, headers in chain(wrong_slice(Api.CHAT, 9), compacting(Api.CHAT)):
                say, connection = Say(said) if isinstance(said, str) else said, next(connections)
                upstream.script = lambda _, say=say: say
                connection.request("POST", CHAT, dialogue.encode(), headers)
                with connection.getresponse() as response:
                    response.read()
                turns.append(f"/rotgauge/api/turns/{response.headers['x-rotgauge-turn']}")
                dialogue.assistant(say)
            until(lambda: total(scrape(connection), "requests_total") == len(turns))
            until(lambda: all("turn" in json.loads(ask(connection, path)) for path in turns))
            records = [json.loads(ask(connection, path)) for path in turns]
            counts = {
                (sample.name, *sorted(sample.labels.items())): sample.value
                for sample in scrape(connection)
                if sample.value and not re.search("_seconds|_cache_|_backlog_|_inflight_", sample.name)
            }
        return [(record["turn"], record["tokens"], record["findings"]) for record in records], counts

    turns, counts = run(tmp_path / "one", "--workers=1")
    assert {finding["code"] for *_, findings in turns for finding in findings} >= {"history-compacted", "rule-broken"}
    assert run(tmp_path / "two", f"--store={postgres_url}") == (turns, pytest.approx(counts))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_streams_finish_and_are_stored_and_nothing_is_left(crew, number, status):
    with open_streams(crew) as (release, responses):
        os.killpg(crew.process.pid, number)
        until(crew.is_stopping)
        release.set()
        assert [response.read() for response in responses] == [b"".join(EVENTS)] * 2
    assert crew.process.wait(PATIENCE) == status
    until(crew.is_gone)
    assert (crew.stored(), "Traceback" in crew.process.stderr.read()) == (2, False)


def test_a_fault_at_the_start_is_said_once(tmp_path):
    (tmp_path / "data").touch()
    with launch(tmp_path, "http://127.0.0.1:1") as process:
        out, log = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out, len(log.splitlines()), "data" in log) == (2, "", 1, True)
    assert not list((tmp_path / "tmp").iterdir())


def test_only_abandoned_folders_are_swept(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    abandoned, in_use, young = (scratch.create() for _ in range(3))
    for folder in (abandoned, in_use):
        os.utime(folder, (0, 0))
    with scratch.held(in_use):
        new = scratch.create()
        assert set(tmp_path.iterdir()) == {in_use, young, new}


@pytest.mark.parametrize("calls", [1, 3, 100])
def test_the_judges_limit_holds_for_all_workers_together(calls):
    settings = Settings(workers=3, judge_url="http://127.0.0.1:1", judge_model="m", judge_calls=calls)
    shares = [_share_of(settings, number) for number in range(3)]
    assert sum(share.judge_calls for share in shares if share.judge_url) == calls
