import io
import json
from pathlib import Path

import pytest

from rotgauge.model.findings import Code, Evidence, Severity
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord
from rotgauge.settings import Settings
from rotgauge.telemetry import Log, describe
from tests.store.reports import finding, report

SKIP = RemedyRecord(name=Remedy.REMIND, outcome=RemedyOutcome.SKIPPED, reason="no safe place")


def lines(turn, **settings):
    stream = io.StringIO()
    Log(Settings(**settings), stream).turn(turn)
    return stream.getvalue().splitlines()


def test_only_what_is_new_is_logged():
    findings = (finding(), finding(Code.RULE_BROKEN, new=False), finding(Code.IMAGE_LIMIT))
    turn = report(findings=findings, remedies=(SKIP,), extra={"repeated": frozenset({Code.IMAGE_LIMIT})})
    assert [line[22:] for line in lines(turn)] == [
        "warning  over-budget  agent=default conversation=c1 turn=1  Too long. Fix: Cut it."
    ]
    assert lines(report()) == []
    assert lines(report(extra={"first_skips": (SKIP,)}))[0].endswith("The remind remedy was skipped: no safe place")


@pytest.mark.parametrize(("level", "shown"), [("info", 0), ("warning", 1), ("error", 2)])
def test_level(level, shown):
    turn = report(findings=tuple(finding(severity=severity) for severity in Severity))
    assert [line.split()[1] for line in lines(turn, log_level=level)] == list(Severity)[shown:]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_client_cannot_forge_a_line(log_format):
    evil = "a turn=9\r\nerror\u2028\x85\x1b[2J\ud83c"
    [line] = lines(report(agent=evil, model=evil, findings=(finding(message=evil, fix=evil),)), log_format=log_format)
    assert line.isprintable()
    assert "u001b" not in line
    assert '"a turn=9 error' in line


def test_the_manual_lists_the_json_fields():
    stream = io.StringIO()
    log = Log(Settings(log_format="json"), stream)
    log.turn(report(findings=(finding(),), extra={"first_skips": (SKIP,)}))
    log.internal_error("store", ValueError())
    log.event("info", "Listening")
    manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    entries = [json.loads(line) for line in stream.getvalue().splitlines()]
    assert len(entries) == 4
    for entry in entries:
        fields = ", ".join(f"`{name}`" for name in entry if name not in ("time", "level", "event"))
        assert f"| `{entry['event']}` | {fields} |" in manual


def test_a_fault_is_logged_without_its_text_once_a_minute():
    stream, times = io.StringIO(), iter([0, 1, 59.9, 59.9, 60])
    log = Log(Settings(), stream, clock=lambda: next(times))
    with pytest.raises(AttributeError) as caught:
        describe("a prompt", "a key")
    for stage in ("read", "read", "read", "store", "read"):
        log.internal_error(stage, caught.value)
    first, other, again = (line[22:] for line in stream.getvalue().splitlines())
    assert first.rstrip(".0123456789") == "error    internal-error  stage=read  AttributeError at telemetry/log.py:"
    assert "stage=store" in other
    assert again == f"{first} 2 more since it was last logged."


def test_a_narrow_or_closed_stream_does_not_raise():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    log = Log(Settings(), stream)
    log.event("info", "ż")
    assert stream.buffer.getvalue().endswith(b"\\u017c\n")
    stream.close()
    log.event("info", "unheard")


def test_describe():
    shown = finding(evidence=(Evidence(7, "a\nb\x1b"), Evidence(2), Evidence(3), Evidence(None)))
    assert describe(report(turn=11).record, shown) == [
        "warning  over-budget  turn 11",
        "  Too long.",
        '    item 7: "a b\ufffd"',
        "    items 2, 3",
        "  Fix: Cut it.",
    ]


def test_a_quote_that_holds_quotation_marks_gets_others():
    shown = finding(evidence=(Evidence(0, 'End with "Roger"'),))
    assert '    item 0: “End with "Roger"”' in describe(report().record, shown)
