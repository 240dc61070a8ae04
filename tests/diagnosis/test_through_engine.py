import json

import pytest

from rotgauge.cli.render.reports import TextReport
from rotgauge.diagnosis import Diagnoser, diagnose
from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, filler, finding
from tests.checks.chat_agents import chat

SYSTEM = "Jesteś asystentem działu zamówień. Każdą odpowiedź kończ linią 'ŹRÓDŁO: <nazwa systemu>'."


def growing_requests(api=Api.CHAT, **settings):
    """The reports of thirteen separate requests, to a model that slips past 100 records unless it is reminded."""
    session, reports = Session(**settings), []
    plain = [(count, "") for count in (0, 50, 200, 600) for _ in range(3)]
    for count, reminder in [*plain, (600, " Pamiętaj o linii ŹRÓDŁO na końcu.")]:
        rows = " ".join(json.dumps({"zamowienie": 1000 + n, "status": "wysłane", "kwota": n * 7}) for n in range(count))
        dialogue = Dialogue(api, SYSTEM).user(f"{rows} Ile zamówień wysłano?{reminder}".strip())
        session.send(dialogue, f"Wysłano {count} zamówień." + ("\nŹRÓDŁO: ERP" if count < 100 or reminder else ""))
        reports.append(session.report)
    return reports


@pytest.mark.parametrize("capture", ["metrics", "evidence"])
@pytest.mark.parametrize("api", Api)
def test_separate_requests_of_growing_size_are_one_case(api, capture):
    (case,) = Diagnoser(report.record for report in growing_requests(api, capture=capture)).cases()
    diagnosis = case.diagnosis
    assert (diagnosis.shape, set(diagnosis.causes[:2])) == ("gradual", {"instruction-dilution", "tool-output-share"})
    curve = [(band.kept, band.tested, band.reminded) for band in diagnosis.curve]
    assert curve == [(3, 3, False), (3, 3, False), (0, 3, False), (0, 3, False), (1, 1, True)]
    assert "A reminder won it back" in diagnosis.summary
    assert ("ŹRÓDŁO" in diagnosis.summary) == (capture == "evidence")


def test_their_report_has_one_diagnosis_before_a_few_findings(capsys):
    text = TextReport(stderr=True)
    for report in growing_requests():
        text.add(report.record)
    text.close()
    out, err = capsys.readouterr()
    assert (out, err.count("Diagnosis:"), err.count("warning  rule-broken")) == ("", 1, 1)
    assert err.index("1 of 1, with a reminder") < err.index("warning  ")
    assert "5 rule-broken" in err


@pytest.mark.parametrize("api", Api)
def test_a_compaction_is_told_with_what_it_lost(api):
    session, dialogue = Session(), Dialogue(api, "You keep the books of a bicycle shop.")
    for turn in range(1, 13):
        question = "Amounts are in PLN." if turn == 4 else f"What happened in week {turn}?"
        session.send(dialogue.user(question), f"Week {turn} went as planned, and its entries are booked.")
    tail, dialogue.items = dialogue.items[-4:], []
    session.send(dialogue.user("Summary so far: we went through the weeks.").add(*tail).user("And in total?"), "Fine.")
    diagnosis = diagnose(session.records)
    assert (diagnosis.shape, diagnosis.onset_turn, diagnosis.causes[0]) == ("step", 13, "compaction-loss")
    assert diagnosis.summary == (
        'Fine until turn 12. At turn 13 the history was compacted, and "Amounts are in PLN" from turn 4 was lost.'
    )


def test_a_lost_rule_that_is_then_broken_is_quoted_once():
    session, dialogue = Session(), Dialogue(Api.CHAT, "You keep the books of a bicycle shop.")
    session.send(dialogue.user("From now on, end every reply with the word OVER."), "Will do. OVER")
    for week in range(8):
        session.send(dialogue.user(f"What happened in week {week}?"), f"Week {week} went as planned. OVER")
    tail, dialogue.items = dialogue.items[-4:], []
    session.send(dialogue.user("Summary so far: we went through the weeks.").add(*tail).user("And in total?"), "Fine.")
    assert diagnose(session.records).summary.endswith(
        "was lost. From turn 10 on, that rule was broken in 1 of 1 reply."
    )


SIZE_CODES = {"instruction-dilution", "tool-output-share", "over-budget"}


def long_run(signs):
    """The records of a run far over a guessed budget, whose replies keep (+) or break (-) one rule."""
    session = Session(models={"small": {"nominal": 8000}}, remind_distance=1000)
    dialogue = Dialogue(Api.CHAT, "End every reply with the word OVER.", model="small")
    for turn, sign in enumerate(signs):
        dialogue.user(f"And week {turn}?").tool("orders", filler(400, turn), {"week": turn})
        session.send(dialogue, f"Week {turn} went well.{' OVER' if sign == '+' else ''}")
    return session.records


@pytest.mark.parametrize(
    ("signs", "shape", "first_warning"),
    [("+" * 12 + "-++", "flat", None), ("+" * 12 + "-", "unknown", None), ("+" * 12 + "---", "gradual", 15)],
)
def test_findings_blame_size_only_where_the_diagnosis_does(signs, shape, first_warning):
    records = long_run(signs)
    warned = {(r.turn, f.code) for r in records for f in r.findings if f.code in SIZE_CODES and f.severity != "info"}
    assert warned == {(first_warning, code) for code in SIZE_CODES if first_warning}
    assert diagnose(records).shape == shape
    fixes = [f.fix for record in records for f in record.findings if f.code == "rule-broken"]
    assert any("shorten" in fix for fix in fixes) == (shape == "gradual")


def test_a_rule_that_never_held_stops_raising_warnings_about_size():
    assert {f.severity for f in long_run("-" * 12)[-1].findings if f.code in SIZE_CODES} == {"info"}


def test_the_report_shows_a_notice_at_its_worst_and_quotes_the_standing_rule(capsys):
    text, records = TextReport(), long_run("+" * 15)
    for record in records:
        text.add(record)
    text.close()
    out = capsys.readouterr().out
    assert f"At its worst, on turn 15: {finding(records[-1], 'over-budget').message}" in out
    assert '      "End every reply with the word OVER."' in out
    assert "Tested: 1 of 1 rule" in out


def test_the_turn_before_a_frozen_window_is_found_is_not_called_fine():
    records = chat(Api.CHAT, lambda history, question: [*history[:4], question])
    assert diagnose(records).summary.startswith("At turn 5 the newest messages did not reach the model.")
