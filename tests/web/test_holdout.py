import pytest

from rotgauge.model.diagnosis import TurnVerdicts
from rotgauge.model.record import Group
from rotgauge.web.holdout import compare


def trials(group, kept, total, tokens=100):
    return [TurnVerdicts("a", "m", f"{group}{n}", group, tokens, n < kept, n >= kept) for n in range(total)]


def test_the_intervals_are_those_of_newcombes_worked_example():
    (comparison,) = compare(trials(Group.TREATED, 56, 70) + trials(Group.HOLDOUT, 48, 80))
    gap = comparison.overall.difference
    assert (gap.value, gap.low, gap.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=2e-4)


def test_more_turns_of_the_same_conversations_narrow_nothing():
    few = trials(Group.TREATED, 3, 4)
    assert compare(few)[0].overall.treated.rate == compare(few * 50)[0].overall.treated.rate


def test_a_band_with_one_group_has_no_difference():
    (comparison,) = compare(trials(Group.TREATED, 1, 1, 2000) + trials(Group.HOLDOUT, 0, 1, 1999))
    assert [(band.context, band.difference) for band in comparison.bands] == [("0-2k", None), ("2k-8k", None)]
    assert comparison.overall.difference.low < 0 < comparison.overall.difference.value


def test_the_route_is_private_and_strict(get):
    assert get("/holdout").json() == {"items": []}
    assert get("/holdout?agnt=a").status_code == 400
    assert get("/holdout", peer="192.0.2.1", host="0.0.0.0").status_code == 403
