import random
from itertools import combinations

import pytest

from rotgauge.diagnosis.compare import Segments, Selection, SelectionError, compare
from rotgauge.diagnosis.compare.significance import RateOnBothSides
from rotgauge.diagnosis.statistics import p_better
from tests.diagnosis.compare.simulated import drawn, side

KEPT, BROKEN = {"brief": (10, 0)}, {"brief": (0, 10)}


def of(before, after):
    return compare(side("b", before), side("a", after), ("old", "new"))


@pytest.mark.parametrize(("runs", "outcome"), [(1, "untested"), (3, "untested"), (4, "regression")])
def test_a_collapse_needs_four_conversations_a_side(runs, outcome):
    assert of([KEPT] * runs, [BROKEN] * runs).outcome == outcome


def test_the_row_has_both_counts_and_an_interval_around_the_difference():
    (row,) = of([KEPT] * 20, [{"brief": (6, 4)}] * 20).rules
    assert (row.before.kept, row.after.kept, row.after.tested, row.after.conversations) == (200, 120, 200, 20)
    assert row.difference.low < row.difference.value == -0.4 < row.difference.high < 0
    assert row.change == "worse"


def test_the_reverse_is_an_improvement():
    assert of([BROKEN] * 6, [KEPT] * 6).outcome == "improvement"


def test_one_long_bad_conversation_is_no_regression():
    report = of([KEPT] * 20, [KEPT] * 19 + [{"brief": (0, 2000)}])
    assert report.outcome == "no-regression"
    assert "not ruled out" in report.summary


def test_longer_conversations_with_the_same_rate_are_no_regression():
    short, long = [{"brief": (1, 0)}] * 90 + [{"brief": (0, 1)}] * 10, [{"brief": (45, 5)}] * 100
    assert of(short, long).outcome == of(long, short).outcome == "no-regression"


def test_rules_that_never_break_do_not_hide_one_that_does():
    steady = {f"rule {n}": (10, 0) for n in range(100)}
    assert of([steady | KEPT] * 4, [steady | BROKEN] * 4).outcome == "regression"


def test_many_collapses_in_too_few_conversations_do_not_pass():
    kept, broken = ({f"rule {n}": counts for n in range(10)} for counts in ((10, 0), (0, 10)))
    assert of([kept] * 4, [broken] * 4).outcome == "untested"


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        ([{}] * 9, [{}] * 9, "neither side tested one"),
        ([KEPT] * 9, [{"other": (5, 5)}] * 9, "none was tested on both sides"),
        ([KEPT] * 9, [], "no conversation belongs to new"),
        ([KEPT], [KEPT], "too few conversations"),
    ],
)
def test_a_comparison_that_tested_nothing_says_why(before, after, why):
    report = of(before, after)
    assert report.outcome == "untested"
    assert why in report.summary


def test_a_side_is_not_compared_with_itself():
    report = compare(side("b", [KEPT] * 9), side("b", [KEPT] * 9), ("old", "new"))
    assert (report.outcome, report.before.conversations) == ("untested", 0)
    assert "matching both sides: 9 conversations" in report.summary


def test_a_warning_that_spreads_is_a_regression_but_a_new_rule_to_break_is_not():
    def warned(code):
        return compare(side("b", [KEPT] * 8), side("a", [KEPT] * 8, warned={code}), ("old", "new"))

    (row,) = warned("newest-image-dropped").findings
    assert (row.before, row.after, row.difference.value, row.change) == (0, 8, 1, "worse")
    assert warned("newest-image-dropped").outcome == "regression"
    assert warned("rule-broken").outcome == "no-regression"


def test_costs_are_means_over_what_has_a_price():
    priced, unpriced = side("p", [{}] * 2, turns=5, priced_turns=4, usd=2.0), side("u", [{}] * 3)
    report = compare(Segments([*priced, *unpriced]), unpriced, ("old", "new"), may_overlap=False)
    assert (report.before.usd, report.before.usd_per_turn, report.before.usd_per_conversation) == (4, 0.5, 2)
    assert report.after.usd is None


def test_the_smallest_p_is_that_of_the_most_lopsided_deal():
    for good, size in combinations(range(1, 7), 2):
        conversations = [(1, 1)] * good + [(0, 1)] * (7 - good)
        deals = [(k, size, good - k, 7 - size) for k in range(min(good, size) + 1) if good - k <= 7 - size]
        least = min(min(p_better(*deal), p_better(*deal[2:], *deal[:2])) for deal in deals)
        assert RateOnBothSides(conversations[:size], conversations[size:]).smallest_p() == pytest.approx(least)


def test_noise_in_many_correlated_rules_rarely_fails():
    chance, rates = random.Random(0), {f"rule {n}": 0.8 for n in range(10)}
    trials = [compare(*(drawn(chance, name, 15, rates, 0.5, 10) for name in "ba"), ("b", "a")) for _ in range(60)]
    assert sum(report.outcome == "regression" for report in trials) <= 3


def test_selections():
    assert Selection.parse("0123abcd", "shop") == Selection(version="0123abcd", agent="shop")
    assert Selection.parse("model=a,b/c:8b, since=1970-01-02,until=1970-01-03T01:00+01:00") == Selection(
        model="a,b/c:8b", since=86400, until=2 * 86400
    )


@pytest.mark.parametrize(
    "text", ["", "gpt-4o", "model=", "modle=a", "model=a,model=b", "version=12", "since=7", "until=off"]
)
def test_a_bad_selection_is_refused(text):
    with pytest.raises(SelectionError):
        Selection.parse(text)
