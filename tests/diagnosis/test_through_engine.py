import json

import pytest

from rotgauge.cli.render.reports import TextReport
from rotgauge.diagnosis import Diagnoser, diagnose
from rotgauge.model.context import Api
from tests.builders import Dialogue, Session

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
