from types import SimpleNamespace

import pytest

from rotgauge.rules.book import MOST_STATED, _bounded


@pytest.mark.parametrize(("over", "gone"), [(-1, []), (0, []), (1, [5]), (2, [5, 9]), (3, [5, 9, 302])])
def test_past_orders_go_before_the_middle(over, gone):
    stated = [SimpleNamespace(number=number, expired=number in (5, 9)) for number in range(MOST_STATED + over)]
    kept = _bounded(dict(enumerate(stated)))
    assert [place.number for place in stated if place.number not in kept] == gone
