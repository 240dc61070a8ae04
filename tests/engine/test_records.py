from types import SimpleNamespace

import pytest

from rotgauge.engine.records import MOST_UNCHECKED, RuleLister
from rotgauge.model.record import Report
from rotgauge.model.rules import Layer, Rule, Rulebook, Ruling, Verdict
from rotgauge.scripted import Say
from rotgauge.settings import Settings
from rotgauge.telemetry import Metrics
from tests.builders import Dialogue, Session


def rule(number, **fields):
    return Rule(id=number, kind="words", text=str(number), layer=Layer.SYSTEM, item=0, position=0, **fields)


def turn(rules, rulings=()):
    return SimpleNamespace(rulebook=Rulebook(tuple(rules)), rulings=rulings, entries=(), muted_rules=())


@pytest.mark.parametrize("count", [MOST_UNCHECKED - 1, MOST_UNCHECKED, MOST_UNCHECKED + 1])
def test_every_tested_rule_is_listed_with_the_weightiest_others(count):
    rules = [*(rule(n, conditional=True) for n in range(count - 1)), rule(900, overruled=True), rule(901)]
    listed = RuleLister().of(turn(rules, [Ruling(rules[-1], Verdict.BROKEN)]), str, 0)
    assert [int(record.text) for record in listed] == [*range(min(count, MOST_UNCHECKED) - 1), 900, 901]


def test_a_text_is_masked_once_for_each_set_of_secrets():
    listing, quoted = RuleLister(), []
    for manner in (1, 1, 2):
        listing.of(turn([rule(7)]), quoted.append, manner)
    assert quoted == ["7", "7"]


def test_one_caller_s_key_is_masked_after_another_sent_the_same_rule():
    session = Session()
    for key, is_shown in (("other-key-12345", True), ("zq81-mine-4477", False)):
        dialogue = Dialogue(system='End every answer with "zq81-mine-4477".').user("Hi.")
        record = session.send(dialogue, headers={"authorization": f"Bearer {key}"})
        assert ("zq81" in record.rules[0].text) is is_shown


def test_the_metric_counts_the_rules_that_the_record_leaves_out():
    session = Session(rules={str(n): {"regex": str(n)} for n in range(MOST_UNCHECKED + 5)})
    record = session.send(Dialogue().user("Hi."), Say("Half", cut_off=True))
    assert (len(record.rules), record.rules_omitted) == (MOST_UNCHECKED, 5)
    metrics = Metrics(Settings())
    metrics.turn(Report(record=record, conversation=None))
    assert b'verdict="unchecked"} %d.0' % (MOST_UNCHECKED + 5) in metrics.render()[0]
