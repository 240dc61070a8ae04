import math

import pytest

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found

CODE = "over-budget"
PROSE = "The tenant shall keep the garden in good order. "


def test_a_configured_budget_gives_notice_and_then_warns(api):
    dialogue = Dialogue(api).user(PROSE * 100)
    size = Session().send(dialogue.copy()).tokens.estimated
    far = math.ceil(size / 0.8)
    levels = [found(Session(usable_budget=n).send(dialogue.copy())).get(CODE) for n in (far, far - 1, size, size - 1)]
    assert levels == [None, "info", "info", "warning"]


@pytest.mark.parametrize(("reply", "level"), [('{"ok": true}', "info"), ("It is about a garden.", "warning")])
def test_a_guessed_budget_warns_only_once_a_rule_is_broken(api, reply, level):
    dialogue = Dialogue(api, "Always respond in JSON.", model="small").user(PROSE * 420)
    record = Session(models={"small": {"nominal": 4000}}).send(dialogue, reply)
    assert record.budget.basis == "guess"
    assert found(record)[CODE] == level


def test_the_turns_left_come_true(api):
    session, dialogue = Session(usable_budget=6000), Dialogue(api)
    records = [session.send(dialogue.user(PROSE * 30), f"Noted part {n}.") for n in range(24)]
    levels = [found(record).get(CODE) for record in records]
    first, over = levels.index("info"), levels.index("warning")
    assert f"room for {over - first - 1} more turn" in finding(records[first], CODE).message
    assert [n for n, record in enumerate(records) if any(one.new for one in record.findings)] == [first, over]


def test_a_partial_turn_goes_by_reported_usage():
    session = Session(usable_budget=1000)
    session.send(
        Dialogue(Api.RESPONSES, previous_response_id="resp_0").user("Go on."), Say("A", input_tokens=5000, id="1")
    )
    record = session.send(Dialogue(Api.RESPONSES, previous_response_id="resp_1").user("And?"))
    assert record.partial
    assert "5,000 tokens" in finding(record, CODE).message
