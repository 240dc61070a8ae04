import pytest

from rotgauge.text.recent import Recent


def kept_after(recent, weights):
    for key, weight in enumerate(weights):
        assert recent.keep(key, str(key), weight) == str(key)
    return [key for key in range(len(weights)) if recent.get(key) == str(key)]


@pytest.mark.parametrize(
    ("weights", "kept"),
    [
        ([50, 49], [0, 1]),
        ([50, 50], [0, 1]),
        ([50, 51], [1]),
        ([1, 1, 1], [0, 1, 2]),
        ([1, 1, 1, 1], [1, 2, 3]),
        ([1, 1, 500], [2]),
        ([500, 1, 99], [1, 2]),
    ],
)
def test_the_oldest_go_at_either_limit(weights, kept):
    assert kept_after(Recent(entries=3, size=100), weights) == kept


def test_a_key_is_weighed_once():
    recent = Recent(size=100)
    assert [recent.keep("a", value, 40) for value in "xyz"] == ["x"] * 3
    recent.keep("b", "w", 60)
    assert recent.get("a") == "x"
