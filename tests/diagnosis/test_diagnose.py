"""Shapes and ranks, from records made by hand."""

import pytest

from rotgauge.diagnosis import Diagnoser, diagnose
from rotgauge.diagnosis.timeline import Timeline
from rotgauge.model.findings import Code, Evidence, Severity
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord, RuleRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.size import Tokens
from tests.store.reports import finding, report

VERDICTS = {"+": Verdict.KEPT, "-": Verdict.BROKEN, ".": Verdict.UNCHECKED}
NOTICES = {"history-compacted", "tool-output-truncated", "unmarked-failure", "tool-output-share", "buried-fact"}


def run(verdicts, events=None, sizes=None, conversation="c1", **fields):
    """A turn for each sign in `verdicts`. `events` gives the codes that are new on a turn."""
    records = []
    for turn, sign in enumerate(verdicts, 1):
        rule = RuleRecord(kind="ends-with", text="Cite.", layer=Layer.SYSTEM, item=0, verdict=VERDICTS[sign], id="r")
        findings = tuple(
            finding(Code(code), Severity.INFO if code in NOTICES else Severity.WARNING, since=turn, fix=f"Mend {code}.")
            for code in (events or {}).get(turn, "").split()
        )
        tokens = Tokens(sizes[turn - 1] if sizes else 2000 * turn)
        records.append(report(conversation, turn, rules=(rule,), findings=findings, tokens=tokens, **fields).record)
    return records


def brief(records, peers=()):
    diagnosis = diagnose(records, peers)
    return diagnosis.shape, diagnosis.onset_turn, " ".join(diagnosis.causes)


@pytest.mark.parametrize(
    ("verdicts", "events", "expected"),
    [
        ("++++", {2: "tool-output-share"}, ("healthy", None, "")),
        ("++++", {1: "instruction-conflict"}, ("healthy", None, "instruction-conflict")),
        ("....", {2: "tool-output-share", 3: "over-budget"}, ("unknown", None, "over-budget tool-output-share")),
        ("..", {1: "buried-fact", 2: "tool-output-share"}, ("unknown", None, "tool-output-share buried-fact")),
        (
            "+-",
            {1: "over-budget", 2: "over-budget tool-output-share"},
            ("gradual", 2, "instruction-dilution tool-output-share over-budget"),
        ),
        ("+++---", {}, ("gradual", 4, "instruction-dilution")),
        ("+-+++---", {}, ("gradual", 6, "instruction-dilution")),
        ("+++..-", {6: "buried-fact"}, ("gradual", 6, "buried-fact instruction-dilution")),
        ("----", {}, ("flat", 1, "")),
        ("+-++++", {}, ("flat", 2, "")),
        ("-+-+-+", {}, ("flat", 1, "")),
        ("--", {1: "format-not-enforced"}, ("flat", 1, "format-not-enforced")),
        (".....-", {6: "instruction-dilution"}, ("unknown", 6, "instruction-dilution")),
        ("....", {3: "newest-image-dropped"}, ("step", 3, "newest-image-dropped")),
        ("++++", {3: "upstream-truncated"}, ("step", 3, "upstream-truncated")),
        ("....", {3: "history-compacted compaction-loss"}, ("step", 3, "compaction-loss history-compacted")),
        ("++++", {3: "history-compacted"}, ("healthy", None, "")),
        ("++..--", {3: "history-compacted"}, ("step", 3, "history-compacted instruction-dilution")),
        ("++++--", {2: "history-compacted"}, ("gradual", 5, "instruction-dilution")),
        ("+++---", {4: "instruction-conflict"}, ("step", 4, "instruction-conflict instruction-dilution")),
        ("+++++-", {4: "instruction-conflict"}, ("step", 4, "instruction-conflict instruction-dilution")),
        ("++++++-", {4: "instruction-conflict"}, ("gradual", 7, "instruction-dilution")),
        ("++++++-", {2: "compaction-loss"}, ("step", 2, "compaction-loss")),
        ("++----", {6: "upstream-truncated"}, ("gradual", 3, "instruction-dilution upstream-truncated")),
        ("....", {3: "repeated-failure"}, ("loop", 3, "repeated-failure")),
        ("+++-", {4: "unmarked-failure"}, ("gradual", 4, "unmarked-failure instruction-dilution")),
    ],
)
def test_shape_onset_and_causes(verdicts, events, expected):
    assert brief(run(verdicts, events)) == expected


@pytest.mark.parametrize(
    ("sizes", "shape"),
    [
        ((100, 999), "flat"),
        ((100, 1000), "gradual"),
        ((2000, 2999), "flat"),
        ((2000, 3000), "gradual"),
        ((20_000, 21_999), "flat"),
        ((20_000, 22_000), "gradual"),
    ],
)
def test_length_is_blamed_only_past_a_size_and_a_growth(sizes, shape):
    assert diagnose(run("+-", sizes=sizes)).shape == shape


@pytest.mark.parametrize(("outlived", "shape"), [(2, "step"), (3, "gradual")])
def test_a_routine_cut_does_not_explain_a_break(outlived, shape):
    cuts = dict.fromkeys([*range(1, outlived + 1), 6], "tool-output-truncated")
    assert diagnose(run("+++++--", cuts)).shape == shape


def test_a_failure_is_the_step_where_nothing_grew():
    assert brief(run("++-", {3: "unmarked-failure"}, (3000, 3100, 3200))) == ("step", 3, "unmarked-failure")


def test_a_loss_is_told_with_its_fix_and_later_ones_are_not_hidden():
    diagnosis = diagnose(run("....", {2: "newest-image-dropped", 4: "upstream-truncated"}))
    assert diagnosis.summary.startswith("Fine until turn 1. At turn 2 the newest image did not reach the model.")
    assert diagnosis.summary.endswith("Also, at turn 4 the upstream cut the prompt.")
    assert diagnosis.fix == "Mend newest-image-dropped."


def test_a_run_with_an_earlier_break_is_not_called_fine():
    assert "Fine" not in diagnose(run("+-+++---")).summary


def test_a_compaction_without_quotes_still_reads():
    loss = finding(Code.COMPACTION_LOSS, message="One decision is gone.", evidence=(Evidence(3),))
    summary = diagnose([report(turn=13, findings=(loss,)).record]).summary
    assert summary == "Fine until turn 12. At turn 13 the history was compacted. One decision is gone."


def test_no_turns():
    assert brief([]) == ("unknown", None, "")


@pytest.mark.parametrize(("peer", "shape"), [({}, "gradual"), ({"agent": "b"}, "flat"), ({"model": "b"}, "flat")])
def test_verdicts_are_pooled_by_agent_and_model(peer, shape):
    assert diagnose(run("-", sizes=[9000]), run("+", sizes=[200], conversation="c2", **peer)).shape == shape


def test_breaks_that_a_step_explains_are_not_pooled():
    peers = run("+--", {2: "upstream-truncated"}, (200, 5000, 6000), "c2")
    assert diagnose(run("+", sizes=[9000]), peers).shape == "healthy"


@pytest.mark.parametrize(("verdict", "outcome"), [("+", "won it back"), ("-", "did not help")])
def test_the_remedy_counts_as_a_reminder(verdict, outcome):
    treated = run(
        verdict, None, [9000], "c2", remedies=(RemedyRecord(name=Remedy.REMIND, outcome=RemedyOutcome.APPLIED),)
    )
    (case,) = Diagnoser([*run("+", sizes=[200]), *run("-", None, [9000], "c3"), *treated]).cases()
    assert f"A reminder {outcome}" in case.diagnosis.summary
    assert [(band.low, band.reminded) for band in case.diagnosis.curve] == [(200, False), (9000, False), (9000, True)]


def test_a_long_run_keeps_its_first_and_latest_turns():
    timeline = Timeline()
    for record in run("+" * 2002, dict.fromkeys(range(1, 53), "reply-truncated")):
        timeline.add(record)
    assert [trial.turn for trial in timeline.tests["r"]] == [*range(1, 1001), *range(1003, 2003)]
    assert [event.turn for event in timeline.events_by_turn()] == [*range(1, 26), *range(28, 53)]


def test_with_no_rule_to_test_the_summary_names_the_risk():
    assert diagnose(run("...", {3: "over-budget"})).summary.count("The largest risk is over-budget.") == 1
    assert "risk" not in diagnose(run("...")).summary
