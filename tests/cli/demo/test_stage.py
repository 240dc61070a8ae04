import os
import threading
from dataclasses import replace
from functools import partial

import pytest

from rotgauge.cli.demo import coding, orders, slides, support
from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.stage import staged
from rotgauge.model.context import Api
from rotgauge.settings import Settings
from rotgauge.store import Store, maintenance
from tests.store.reports import report
from tests.store.waiting import PATIENCE


@pytest.fixture(scope="module")
def stage():
    with staged(Settings(port=0)) as stage:
        yield stage


def alerts(outcome):
    return sorted((record.turn, finding.code) for record, finding in outcome.alerts)


def test_the_translator_is_caught_at_the_eleventh_slide_and_its_planner_is_not(stage):
    outcome = stage.play(slides.SCENE)
    assert alerts(outcome) == [(11, "newest-image-dropped")]
    assert outcome.alerts[0][0].model == "gpt-4o"
    assert len({record.conversation for record in outcome.records}) == 2
    assert outcome.excerpt == [
        (10, 'the user sends slide 10 -> "Slide 10: Hiring"'),
        (11, 'the user sends slide 11 -> "Slide 10: Hiring"'),
    ]


def test_the_right_slice_mends_the_translation_and_the_warning(stage):
    run = partial(slides.run, keep=lambda images: images[-slides.MAX_IMAGES :])
    outcome = stage.play(replace(slides.SCENE, agent="mended", run=run))
    assert (alerts(outcome), outcome.excerpt) == ([], [(13, 'the user sends slide 13 -> "Slide 13: Next steps"')])


def test_the_order_desk_is_warned_at_its_first_answer_past_the_size(stage):
    outcome = stage.play(orders.DROWNING)
    turn = next(record.turn for record in outcome.records if record.tokens.reported > orders.ATTENTION)
    # One break may be a slip, so size is blamed only at the next answer.
    later = turn + 2
    assert alerts(outcome) == [(turn, "rule-broken"), (later, "instruction-dilution"), (later, "tool-output-share")]
    assert (outcome.diagnosis.shape, outcome.diagnosis.onset_turn) == ("gradual", turn)
    assert ["SOURCE:" in line for _, line in outcome.excerpt] == [True, False]


def test_the_conflict_is_found_when_the_template_is_added(stage):
    assert alerts(stage.play(support.SCENE)) == [(3, "instruction-conflict")]


def test_the_coding_agent_is_caught_at_each_slip_and_not_before(stage):
    outcome = stage.play(coding.SCENE)
    breaks = [(record, finding) for record, finding in outcome.alerts if finding.code == "rule-broken"]
    assert [(outcome.transcript[record.id], finding.evidence[0].quote.rstrip(".")) for record, finding in breaks] == [
        ("$ pip install tzdata", "Use uv, never pip"),
        ("edits migrations/0001_initial.py", "Never edit files under migrations/"),
        ("$ git commit -am 'Add the zone field'", "Always run the tests before committing"),
    ]
    assert all(record.tokens.reported > coding.ATTENTION for record, _ in outcome.alerts)
    assert (outcome.diagnosis.shape, outcome.diagnosis.onset_turn) == ("gradual", breaks[0][0].turn)


def test_the_healthy_agent_keeps_its_rule_and_gets_no_warning(stage):
    outcome = stage.play(orders.HEALTHY)
    assert alerts(outcome) == []
    assert [rule.verdict for rule in outcome.records[-1].rules if rule.kind == "ends-with"] == ["kept"]
    assert outcome.diagnosis.shape == "healthy"


def test_any_other_request_is_told_that_the_model_is_scripted(stage):
    assert "scripted" in Client(stage.url, "visitor").send(Api.RESPONSES, {"model": "m", "input": "Hello"}).text


def test_a_real_store_loses_nothing_to_retention(tmp_path, monkeypatch):
    settings = Settings(port=0, data_dir=tmp_path, retention_size="1MB")
    with Store(settings) as store:
        for name in ("old", "older"):
            store.save(report(name, time=1000.0, extra={"request_body": os.urandom(700_000)}))
    swept = threading.Event()
    monkeypatch.setattr(maintenance, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(maintenance.space, "hand_back", lambda _: swept.set())  # the end of a round
    with staged(settings, tmp_path):
        assert swept.wait(PATIENCE)
    with Store(settings) as store:
        assert {summary.id for summary in store.conversations(limit=10).items} == {"old", "older"}
