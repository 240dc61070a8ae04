import pytest

from rotgauge.experiments import interval, p_better


@pytest.mark.parametrize(
    ("passed", "samples", "expected"),
    [(0, 0, (0, 1)), (0, 10, (0, 0.2775)), (5, 10, (0.2366, 0.7634)), (10, 10, (0.7225, 1))],
)
def test_interval_is_wilsons(passed, samples, expected):
    assert interval(passed, samples) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((4, 4, 0, 4), 1 / 70), ((3, 4, 1, 4), 17 / 70), ((0, 4, 4, 4), 1), ((4, 4, 4, 4), 1), ((3, 3, 0, 0), 1)],
)
def test_p_is_fishers(counts, expected):
    assert p_better(*counts) == pytest.approx(expected)
