import pytest

from bench.figures.probe import drawn, found_share
from rotgauge.experiments.probe.knee import Point, ProbeConclusion, find_knee


def knee(*passed, samples=10):
    return tuple(find_knee([Point(1000 * n, count, samples) for n, count in enumerate(passed)]))[:2]


@pytest.mark.parametrize(
    ("passed", "expected"),
    [
        ((10, 10, 10, 0, 0), ("dilution", 2000)),
        ((10, 0, 0), ("dilution", 0)),
        ((10, 9, 8, 2), ("dilution", 1000)),
        ((10, 9, 8, 7, 6, 5, 4), ("dilution", 1000)),
        ((10, 8, 10, 10, 1), ("dilution", 3000)),  # one unlucky size does not decide
        ((10, 10, 0, 10, 10), ("dilution", 1000)),  # but none of ten is not luck
        ((7, 7, 7, 0), ("dilution", 2000)),  # the line is a share of the short context's
        ((10, 10, 10), ("holds", 2000)),
        ((10, 8, 10, 9), ("holds", 3000)),
        ((10, 9, 10, 8), ("holds", 2000)),
        ((10,), ("holds", 0)),
        ((0, 0, 0), ("fails-when-short", None)),
        ((4, 0), ("fails-when-short", None)),
        ((5, 0), ("dilution", 0)),
        ((6, 6, 7, 6), ("fails-when-short", None)),
    ],
)
def test_the_verdict_and_the_usable_size(passed, expected):
    assert knee(*passed) == expected


@pytest.mark.parametrize(("passed", "usable"), [(84, 0), (85, 1000), (86, 1000)])
def test_exactly_85_percent_is_still_usable(passed, usable):
    assert knee(100, passed, 0, samples=100) == ("dilution", usable)


@pytest.mark.parametrize("samples", [1, 2, 3])
def test_a_collapse_shows_in_few_samples(samples):
    assert knee(samples, samples, 0, samples=samples) == ("dilution", 1000)


@pytest.mark.parametrize("searches", [False, True])
def test_a_planted_knee_is_found_within_one_step(searches):
    assert found_share(1, 0, searches, 50) == 1
    assert found_share(0.9, 0.1, searches, 200) >= 0.95


@pytest.mark.parametrize("searches", [False, True])
def test_noise_alone_is_seldom_called_dilution(searches):
    assert sum(drawn(seed, 0, 0.9, 0.9, searches).verdict is ProbeConclusion.DILUTION for seed in range(200)) <= 10
