import pytest

from rotgauge.text.caching import SizedCache


@pytest.mark.parametrize(
    ("sizes", "held"),
    [
        ([50, 49], 2),
        ([50, 50], 2),
        ([50, 51], 1),
        ([1, 1, 1], 3),
        ([1, 1, 1, 1], 3),
        ([1, 1, 500], 1),
        ([500, 1, 60], 2),
    ],
)
def test_it_keeps_to_either_limit_and_holds_the_newest(sizes, held):
    cache = SizedCache(entries=3, size=100)
    for key, size in enumerate(sizes):
        assert cache.keep(key, str(key), size) == str(key)
    kept = [key for key in range(len(sizes)) if cache.get(key) == str(key)]
    assert (len(kept), kept[-1]) == (held, len(sizes) - 1)


def test_one_key_too_many_does_not_make_every_key_miss():
    cache, missed = SizedCache(entries=100, size=100), []

    def work(key):
        missed.append(key)
        return str(key)

    assert [cache.call(lambda _: 1, work, key) for _ in range(10) for key in range(101)] == [*map(str, range(101))] * 10
    assert 101 < len(missed) < 150


def test_a_key_is_counted_once():
    cache = SizedCache(size=100)
    assert [cache.keep("a", value, 40) for value in "xyz"] == ["x"] * 3
    cache.keep("b", "w", 60)
    assert cache.get("a") == "x"
