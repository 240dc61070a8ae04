import time

import pytest

from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import Settings
from rotgauge.store import Store, database, deletion, locate
from rotgauge.store.retention import Retention
from tests.builders import Dialogue
from tests.judge.helpers import GENERATED, GENERATED_RULE, Judged, answering


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    return Settings(store=url, data_dir=tmp_path)


def calls_after_restart(settings, model, date, **more):
    before = len(model.received)
    with Store(settings) as store:
        driver = Judged(model.url, store.judge_answers, judge_reads=True, **more)
        assert driver.rulebook(Dialogue(system=f"Today is {date}. {GENERATED}").user("Hi.")).rules
    return len(model.received) - before


def test_a_restart_on_another_day_costs_no_call(settings):
    with ScriptedUpstream(answering(rules=[GENERATED_RULE])) as model:
        assert [calls_after_restart(settings, model, date) for date in ("2026-03-01", "2026-03-02")] == [2, 0]


def test_nothing_is_stored_at_capture_metrics(settings):
    with ScriptedUpstream(answering(rules=[GENERATED_RULE])) as model:
        assert calls_after_restart(settings, model, "2026-03-01", capture="metrics") == 2
        assert calls_after_restart(settings, model, "2026-03-01") == 2


@pytest.mark.parametrize(("age", "size", "left"), [(100, None, None), (1000, 10**9, "[]"), (None, 1, None)])
def test_answers_obey_retention(settings, age, size, left):
    with Store(settings) as store:
        store.judge_answers.put("key", "[]", None)
        retention, engine = Retention(age, size, deletion.Deleted()), database.connect(locate(settings), 5)
        with engine.connect() as connection:
            for limit in (retention.by_age, retention.by_size):
                list(limit(connection, time.time() + 500))
        engine.dispose()
        assert store.judge_answers.get("key") == left


def test_an_answer_about_a_conversation_is_deleted_with_it(settings):
    driver = Judged("http://127.0.0.1:1")
    conversation = driver.send(Dialogue().user("Hi.")).conversation
    with Store(settings) as store:
        store.save(driver.report)
        store.judge_answers.put("reply", "[1]", conversation)
        store.judge_answers.put("rules", "[2]", None)
        assert store.delete(conversation)
        store.judge_answers.put("late", "[3]", conversation)
        assert [store.judge_answers.get(key) for key in ("reply", "rules", "late")] == [None, "[2]", None]
