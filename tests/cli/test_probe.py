import gzip
import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.settings import Settings, saved_budgets
from rotgauge.store import Store
from tests.builders import Dialogue, Session


def forgetful(request):
    return "ACK: Wait." if request.tokens <= 1500 or request.raw.count(b"ACK:") > 1 else "<script>Wait."


@pytest.fixture
def upstream():
    with ScriptedUpstream(forgetful) as server:
        yield server


@pytest.fixture
def probe(rotgauge, upstream):
    shared = ("--upstream", upstream.url, "--model", "gpt-4o", "--samples", "4", "--data-dir", "data", "--yes")
    return lambda *arguments: rotgauge("probe", *shared, *arguments)


@pytest.fixture
def measured(probe):
    def run(*arguments):
        result = probe("--format", "json", *arguments)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


def stored(**settings):
    session = Session(**settings)
    with Store(Settings(data_dir=Path("data"))) as store:
        dialogue = Dialogue(system="Never use emoji.").user("Go.")
        for text in ("first result", "second result " * 700):
            session.send(dialogue.tool("read", text))
            store.save(session.report)
    return session.records[-1]


def test_it_measures_three_arms_in_each_api(measured, upstream, api):
    report = measured("--api", api, "--tokens", "0,1k,2000")
    assert (report["schema"], report["verdict"], report["usable_tokens"]) == (1, "dilution", 1000)
    last = [(cell["tokens"], cell["arm"], cell["passed"], cell["samples"]) for cell in report["cells"][-3:]]
    assert last == [(2000, "plain", 0, 4), (2000, "reminder", 4, 4), (2000, "placebo", 0, 4)]
    assert {request.api for request in upstream.received} == {api}


def test_the_text_has_a_table_a_chart_and_what_a_reminder_wins(probe):
    result = probe("--up-to", "4k")
    assert "at most" in result.stderr
    assert re.search(r"2,000 +0/4 \(0-49%\) +4/4 \(51-100%\)", result.stdout)
    assert re.search(r"1,500 +#{16} .*< usable", result.stdout)
    assert "wins back 100 points" in result.stdout


@pytest.mark.parametrize(("reply", "verdict"), [("ACK: Wait.", "holds"), ("Wait.", "fails-when-short")])
def test_the_other_verdicts(measured, upstream, reply, verdict):
    upstream.script = lambda request: reply
    assert measured("--tokens", "500")["verdict"] == verdict


@pytest.mark.parametrize(
    ("say", "status"),
    [
        (Say("Wait.", input_tokens=25), "truncated"),
        (Say("This model's maximum context length is 1500 tokens.", status=400), "refused"),
    ],
)
def test_a_size_that_was_not_read_is_no_forgotten_rule(measured, upstream, say, status):
    upstream.script = lambda request: say if request.tokens > 1500 else "ACK: Wait."
    report = measured("--tokens", "1000,3000")
    assert (report["verdict"], report["usable_tokens"], report["limited_by"]) == ("holds", 1000, status)
    assert {(cell["status"], cell["samples"]) for cell in report["cells"][-3:]} == {(status, 0)}
    assert sum(request.tokens > 1500 for request in upstream.received) == 1


def test_positions_show_a_fact_lost_in_the_middle(measured, upstream):
    def script(request):
        found = re.search(rb"depot is \w+", request.raw)
        return found[0].decode() if found and not 0.4 < found.start() / len(request.raw) < 0.6 else "ACK: No."

    upstream.script = script
    positions = measured("--tokens", "3000", "--positions")["positions"]
    assert [(cell["depth"], cell["passed"]) for cell in positions] == [(0, 4), (0.25, 4), (0.5, 0), (0.75, 4), (1, 4)]


def test_the_page_escapes_replies_and_fetches_nothing(probe):
    result = probe("--tokens", "2000", "--format", "html", "--html", "report.html")
    assert result.stdout == Path("report.html").read_text("utf-8")
    assert "&lt;script&gt;Wait." in result.stdout
    assert not re.search(r"<script|src=|href=|url\(|https?:", result.stdout)


def test_save_sets_the_budget_and_real_traffic_stands_beside_it(measured):
    record = stored()
    report = measured("--tokens", "1000,2000", "--save", "--model", record.model)
    assert saved_budgets(Path("data")) == {record.model: 1000}
    assert (report["saved"], report["traffic"]["turns"], report["traffic"]["share_over"]) == (True, 2, 0.5)


def test_a_rule_that_holds_at_no_size_saves_nothing(measured):
    assert measured("--tokens", "2000", "--save")["saved"] is False
    assert saved_budgets(Path("data")) == {}


@pytest.mark.parametrize("pack", [str.encode, lambda t: t.encode("utf-16"), lambda t: gzip.compress(t.encode())])
def test_the_prompt_and_the_filler_come_from_files(measured, upstream, pack):
    Path("prompt").write_bytes(pack("Zażółć.\r\nSay ACK."))
    Path("rows").write_bytes(pack('{"row": "własny"}\r\n'))
    report = measured("--system", "@prompt", "--expect", "^ACK", "--filler", "rows", "--tokens", "300")
    messages = upstream.received[12].body["messages"]
    assert (messages[0]["content"], messages[3]["content"]) == ("Zażółć.\nSay ACK.", '{"row": "własny"}\n')
    assert "repeated" in report["notes"][0]


@pytest.mark.parametrize("source", ["conversation", "id", "file"])
def test_a_conversation_gives_its_tool_results_as_filler(measured, upstream, source):
    record = stored(capture="full")
    with Store(Settings(data_dir=Path("data"))) as store:
        Path("turn.json").write_bytes(store.bodies(record.id)[0])
    measured("--filler", getattr(record, source, "turn.json"), "--tokens", "300")
    raw = upstream.received[-1].raw
    assert (raw.count(b"first result"), b"second result" in raw, b"emoji" in raw) == (1, True, False)


def test_a_conversation_without_bodies_names_the_capture_setting(probe):
    assert "--capture full" in probe("--filler", stored().conversation).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--tokens", "4,000"), "not 4,000"),
        (("--tokens", "-5"), "not a number of tokens"),
        (("--tokens", "10000001"), "over the limit"),
        (("--tokens", "10"), "no room for filler"),
        (("--tokens", "0", "--positions"), "needs filler"),
        (("--tokens", "0", "--up-to", "4k"), "Give one of them"),
        (("--system", "Hello."), "--expect"),
        (("--system", "@absent"), "absent: cannot read it"),
        (("--system", "@latin"), "latin:2: the text is not UTF-8"),
        (("--filler", "empty"), "empty: it is empty"),
        (("--expect", "("), "not a regular expression"),
        (("--fact", "It is 5."), "all three"),
        (("--html", "absent/report.html"), "cannot write"),
        (("--model", " "), "--model"),
        (("--api", "gemini"), "'gemini' is not one of"),
    ],
)
def test_bad_input_is_named_before_anything_is_sent(probe, upstream, arguments, cause):
    Path("empty").write_text("\n")
    Path("latin").write_bytes(b"one\ncaf\xe9\n")
    result = probe(*arguments)
    assert (result.exit_code, upstream.received) == (2, [])
    assert cause in result.stderr


def test_ctrl_c_does_not_wait_for_parallel_requests(upstream, tmp_path):
    asked, released = threading.Event(), threading.Event()

    def first_only(request):
        if len(upstream.received) > 1:
            asked.set()
            released.wait()
        return "ACK: Wait."

    upstream.script = first_only
    start = "import signal; signal.signal(2, signal.default_int_handler); from rotgauge.cli import main; main()"
    flags = ["--upstream", upstream.url, "--model", "gpt-4o", "--parallel", "2", "--yes"]
    with subprocess.Popen([sys.executable, "-c", start, "probe", *flags], cwd=tmp_path) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            released.set()
