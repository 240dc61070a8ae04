import pytest

from rotgauge.text.caching import SizedCache


@pytest.mark.parametrize(
    ("sizes", "kept"),
    [
        ([50, 49], [0, 1]),
        ([50, 50], [0, 1]),
        ([50, 51], [1]),
        ([1, 1, 1], [0, 1, 2]),
        ([1, 1, 1, 1], [1, 2, 3]),
        ([1, 1, 500], [2]),
        ([500, 1, 60], [1, 2]),
    ],
)
def test_the_oldest_go_at_either_limit(sizes, kept):
    cache = SizedCache(entries=3, size=100)
    for key, size in enumerate(sizes):
        assert cache.keep(key, str(key), size) == str(key)
    assert [key for key in range(len(sizes)) if cache.get(key) == str(key)] == kept


def test_a_key_is_counted_once():
    cache = SizedCache(size=100)
    assert [cache.keep("a", value, 40) for value in "xyz"] == ["x"] * 3
    cache.keep("b", "w", 60)
    assert cache.get("a") == "x"
