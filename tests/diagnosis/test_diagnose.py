"""Shapes and ranks, from records made by hand."""

import pytest
from msgspec.structs import replace

from rotgauge.diagnosis import Diagnoser, diagnose
from rotgauge.diagnosis.timeline import Timeline
from rotgauge.model.findings import Code, Evidence, Severity
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord, RuleRecord
from rotgauge.model.rules import Layer, Origin, Verdict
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
        ("+++++-", {4: "instruction-conflict"}, ("step", 4, "instruction-conflict")),
        ("++++++--", {4: "instruction-conflict"}, ("gradual", 7, "instruction-dilution")),
        ("++++++-", {2: "compaction-loss"}, ("step", 2, "compaction-loss")),
        ("++----", {6: "upstream-truncated"}, ("gradual", 3, "instruction-dilution upstream-truncated")),
        ("....", {3: "repeated-failure"}, ("loop", 3, "repeated-failure")),
        ("+++--", {4: "unmarked-failure"}, ("gradual", 4, "unmarked-failure instruction-dilution")),
    ],
)
def test_shape_onset_and_causes(verdicts, events, expected):
    assert brief(run(verdicts, events)) == expected


@pytest.mark.parametrize(
    ("sizes", "shape"),
    [
        ((100, 999), "flat"),
        ((100, 1000), "gradual"),
        ((2000, 2999), "unknown"),
        ((2000, 3000), "gradual"),
        ((20_000, 21_000, 21_999), "unknown"),
        ((20_000, 21_000, 22_000), "gradual"),
    ],
)
def test_length_is_blamed_only_past_a_size_and_a_growth(sizes, shape):
    assert diagnose(run("+--"[: len(sizes)], sizes=sizes)).shape == shape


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


@pytest.mark.parametrize(("peer", "shape"), [({}, "gradual"), ({"agent": "b"}, "unknown"), ({"model": "b"}, "unknown")])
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
    assert [trial.turn for trial in timeline.tests["Cite."]] == [*range(1, 1001), *range(1003, 2003)]
    assert [event.turn for event in timeline.events_by_turn()] == [*range(1, 26), *range(28, 53)]


def test_with_no_rule_to_test_the_summary_names_the_risk():
    assert diagnose(run("...", {3: "over-budget"})).summary.count("The largest risk is over-budget.") == 1
    assert "risk" not in diagnose(run("...")).summary


@pytest.mark.parametrize(
    ("verdicts", "shape", "words"),
    [
        ("-", "unknown", "length may or may not be the cause"),
        ("+" * 19 + "-", "unknown", "too few to tell a rare slip from a fall"),
        ("+" * 17 + "-++", "flat", "1 of 20 replies, first at turn 18"),
        ("+" * 17 + "---", "unknown", 'From turn 18, at 36,000 tokens, the rule "Cite" was broken in 3 of 3'),
        ("+" * 16 + "----", "gradual", "so it slips as the context grows"),
        ("+-+-" + "+" * 12 + "----", "unknown", "too few to tell"),
        ("+" * 100 + "+-+" * 33, "gradual", "so it slips as the context grows"),
    ],
)
def test_a_claim_about_length_needs_the_replies_to_carry_it(verdicts, shape, words):
    diagnosis = diagnose(run(verdicts))
    assert diagnosis.shape == shape
    assert words in diagnosis.summary
    assert ("Length is not the likely cause" in diagnosis.summary) == (shape == "flat")
    assert ("shorten the context" in diagnosis.fix) == (shape == "gradual")


def test_a_warning_that_later_replies_do_not_bear_out_is_taken_back():
    summary = diagnose(run("+-++++", {2: "instruction-dilution"})).summary
    assert summary.endswith("The other replies do not bear out the instruction-dilution warning of turn 2.")


def with_rules(rows, **fields):
    """Records with a rule for each row of signs."""
    template = run("+")[0].rules[0]
    return [
        replace(
            record,
            rules=tuple(
                replace(
                    template, text=f"Rule {number}.", id=str(number), verdict=VERDICTS[row[turn]], origin=Origin.OWN
                )
                for number, row in enumerate(rows)
            ),
            **fields,
        )
        for turn, record in enumerate(run(rows[0]))
    ]


def test_rules_that_each_break_once_are_read_together():
    rows = ["+" * 15 + "." * number + "-" + "+" * (7 - number) for number in range(8)]
    diagnosis = diagnose(with_rules(rows))
    assert (diagnosis.shape, diagnosis.onset_turn) == ("gradual", 16)
    assert "one or another of 8 rules was broken in 8 of 8 replies" in diagnosis.summary


def test_a_stray_slip_does_not_hide_the_rule_that_was_lost():
    assert brief(with_rules(["+-----++++++", "++++++++----"]))[:2] == ("gradual", 9)


@pytest.mark.parametrize(
    ("tested", "rules", "shape"),
    [(1, 1, "healthy"), (1, 4, "healthy"), (1, 5, "unknown"), (4, 80, "unknown"), (5, 80, "healthy")],
)
def test_healthy_needs_enough_of_the_rules_tested(tested, rules, shape):
    diagnosis = diagnose(with_rules(["++"] * tested, instructions=rules, testable=tested))
    assert (diagnosis.shape, diagnosis.coverage.tested, diagnosis.coverage.rules) == (shape, tested, rules)
    assert ("rotgauge rules" in (diagnosis.fix or "")) == (shape == "unknown")


def test_coverage_counts_sentences_and_no_rule_of_a_client():
    (record,) = with_rules(["+", "+", "-"], instructions=1, testable=1)
    first, second, third = record.rules
    rules = (first, replace(second, text=first.text), replace(third, origin=Origin.CLIENT))
    diagnosis = diagnose([replace(record, rules=rules)])
    assert (diagnosis.shape, diagnosis.coverage.tested, diagnosis.coverage.rules) == ("healthy", 1, 1)


def test_a_released_record_is_counted_from_the_rules_that_it_lists():
    coverage = diagnose(run("+", rules_omitted=9)).coverage
    assert (coverage.tested, coverage.rules) == (1, 10)
