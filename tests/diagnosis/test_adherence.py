import pytest

from rotgauge.diagnosis import ENOUGH_CONVERSATIONS, Tally, Trend, curves_of


def tallies(*shares, conversations=100, treated=False, agent="a"):
    """One test in each conversation. Band N's largest context is N thousand tokens."""
    count = conversations
    return [
        Tally(agent, "m", band, treated, count, count, round(share * count), count, band * 1000)
        for band, share in enumerate(shares, 1)
    ]


@pytest.mark.parametrize(
    ("shares", "trend", "budget"),
    [
        ((1, 0.97, 0.6, 0.3), Trend.FALLS, 2000),
        ((1, 0.92, 0.84, 0.76), Trend.FALLS, 2000),
        ((1, 0.91), Trend.HOLDS, None),
        ((1, 0.9), Trend.FALLS, 1000),
        ((1, 0.5, 0.98), Trend.HOLDS, None),
        ((1, 0.5, 0.98, 0.4), Trend.FALLS, 3000),
        ((0.7, 0.59), Trend.UNCLEAR, None),
        ((0.2, 0.22), Trend.POOR, None),
        ((1,), Trend.THIN, None),
    ],
)
def test_the_budget_is_the_last_size_that_held(shares, trend, budget):
    (curve,) = curves_of(tallies(*shares))
    assert (curve.trend, curve.budget) == (trend, budget)


@pytest.mark.parametrize(("more", "trend"), [(-1, Trend.THIN), (0, Trend.FALLS), (1, Trend.FALLS)])
def test_a_band_needs_enough_conversations(more, trend):
    assert curves_of(tallies(1, 0, conversations=ENOUGH_CONVERSATIONS + more))[0].trend is trend


def test_a_few_clean_conversations_do_not_rule_out_a_fall():
    assert curves_of(tallies(1, 1, conversations=ENOUGH_CONVERSATIONS))[0].trend is Trend.UNCLEAR


def test_treated_replies_set_no_budget_and_the_worst_comes_first():
    found = curves_of([*tallies(1, 1), *tallies(1, 0.2, agent="b"), *tallies(1, 1, agent="b", treated=True)])
    assert [(curve.agent, curve.budget) for curve in found] == [("b", 1000), ("a", None)]
