import sys

import pytest

from rotgauge.proxy.switch_interval import SWITCH_SECONDS, short_switch_interval


def test_the_interval_is_short_until_the_last_one_leaves():
    usual = sys.getswitchinterval()
    with short_switch_interval:
        with short_switch_interval:
            pass
        assert sys.getswitchinterval() == pytest.approx(SWITCH_SECONDS, abs=2e-6)
    assert sys.getswitchinterval() == usual
