import pytest

from rotgauge.diagnosis import ENOUGH_CONVERSATIONS, RuledTurn, Trend, curves_of
from rotgauge.model.record import RuleRecord
from rotgauge.model.rules import Layer, Verdict


def traffic(*rules, conversations=30, agent="a", treated=False, compacted_from=99):
    """Conversations of 20 turns, up to 21,000 tokens. Each rule says from a size and a conversation if it is broken."""
    turns = []
    for conversation in range(conversations):
        for turn in range(1, 21):
            size = turn * 1000 + conversation * 1000 // conversations
            tested = {
                f"Rule {number}.": RuleRecord(
                    kind="action",
                    text=None,
                    layer=Layer.SYSTEM,
                    item=0,
                    verdict=Verdict.BROKEN if is_broken(size, conversation) else Verdict.KEPT,
                    distance=size - 500,
                )
                for number, is_broken in enumerate(rules)
            }
            turns.append(RuledTurn(agent, "m", str(conversation), size, treated, turn >= compacted_from, tested))
    return turns


def never(size, conversation):
    return False


def past(tokens):
    return lambda size, conversation: size > tokens


@pytest.mark.parametrize("planted", [6084, 7970, 14_206, 15_393])
def test_one_rule_in_twelve_is_named_with_a_budget_just_under_its_break(planted):
    (curve,) = curves_of(traffic(*[never] * 11, past(planted)))
    assert (curve.worst.rule, curve.worst.trend) == ("Rule 11.", Trend.FALLS)
    budget = curve.worst.budget
    assert planted - 40 < budget.low <= budget.value <= planted < budget.high < planted + 80


def test_a_rule_that_is_mostly_broken_when_short_gets_no_budget():
    (curve,) = curves_of(traffic(never, lambda size, conversation: size > 8000 or conversation % 4))
    assert (curve.worst.rule, curve.worst.trend, curve.worst.budget) == ("Rule 1.", Trend.POOR, None)


def test_rare_slips_at_every_size_are_no_fall():
    (curve,) = curves_of(traffic(lambda size, conversation: size // 1000 == conversation))
    assert curve.worst.trend is Trend.HOLDS


def test_two_conversations_that_went_wrong_are_no_fall():
    (curve,) = curves_of(traffic(lambda size, conversation: size > 5000 and conversation < 2, conversations=10))
    assert curve.worst.trend is Trend.UNCLEAR


def test_a_dip_that_longer_contexts_recover_from_sets_no_budget():
    assert curves_of(traffic(lambda size, conversation: 5000 < size < 8000))[0].worst.budget is None


def test_a_fall_in_the_longest_few_conversations_is_not_called_no_fall():
    (curve,) = curves_of(traffic(never, lambda size, conversation: size > 20_800))
    assert curve.worst.rule == "Rule 1."
    assert curve.worst.trend in (Trend.FALLS, Trend.UNCLEAR)


def test_rules_with_few_breaks_each_show_a_fall_together():
    rules = [lambda size, conversation, n=n: size > 15_000 and conversation % 8 == n for n in range(8)]
    (curve,) = curves_of(traffic(*rules, conversations=16))
    assert {rule.budget for rule in curve.rules} == {None}
    assert (curve.worst.rule, curve.worst.budget.value) == (None, 15_000)


@pytest.mark.parametrize(("more", "trend"), [(-1, Trend.THIN), (0, Trend.UNCLEAR), (10, Trend.HOLDS)])
def test_no_fall_needs_enough_conversations(more, trend):
    assert curves_of(traffic(never, conversations=ENOUGH_CONVERSATIONS + more))[0].worst.trend is trend


def test_treated_replies_set_no_budget_and_the_worst_comes_first():
    turns = [*traffic(never), *traffic(past(5000), treated=True), *traffic(past(9000), agent="b")]
    assert [(curve.agent, curve.worst.trend) for curve in curves_of(turns)] == [("b", "falls"), ("a", "holds")]


def test_a_rule_is_set_against_its_distance_and_a_compaction():
    rule = curves_of(traffic(past(15_999), compacted_from=16))[0].worst
    assert (rule.compaction.before.rate.value, rule.compaction.after.rate.value) == (1, 0)
    assert (rule.distance.before.rate.value, rule.distance.after.rate.value) == (1, 0.5)
    assert rule.distance.fall.low > 0
