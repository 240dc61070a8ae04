from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotgauge.conversations.difference import Difference, difference


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("abc", "abcd", Difference(came=(3,))),
        ("abc", "bcd", Difference(came=(2,), left=(0,))),
        ("abc", "abd", Difference(came=(2,), left=(2,))),
        ("cba", "dcb", Difference(came=(0,), left=(2,))),
        ("abc", "ababc", Difference(came=(2, 3), doubled=(2, 3))),
        ("abc", "cba", Difference(misplaced=0)),
        ("abc", "acbb", Difference(came=(3,), doubled=(3,), misplaced=1)),
        ("", "a", Difference(came=(0,))),
        ("a", "", Difference(left=(0,))),
    ],
)
def test_each_kind_of_difference(before, now, expected):
    assert difference(before, now) == expected


@given(st.text("abcd", max_size=8), st.text("abcd", max_size=8))
def test_what_came_and_what_left_account_for_every_item(before, now):
    change = difference(before, now)
    came, left = Counter(now[at] for at in change.came), Counter(before[at] for at in change.left)
    assert Counter(before) - left + came == Counter(now)
