import random

import pytest

from rotgauge.model.joined import Joined


@pytest.mark.parametrize("seed", range(20))
def test_it_reads_as_the_tuple_of_its_parts(seed):
    rng = random.Random(seed)
    parts = [[rng.random() for _ in range(rng.choice([0, 0, 1, 4]))] for _ in range(rng.randrange(6))]
    joined, whole = Joined(map(len, parts), parts.__getitem__), tuple(item for part in parts for item in part)
    assert (len(joined), tuple(joined), tuple(reversed(joined))) == (len(whole), whole, whole[::-1])
    assert [joined[at] for at in range(-len(whole), len(whole))] == [*whole, *whole]
    ends = [None, *range(-len(whole) - 1, len(whole) + 2)]
    for cut in (slice(start, stop, step) for start in ends for stop in ends for step in (None, -1)):
        assert joined[cut] == whole[cut]
    for outside in (len(whole), -len(whole) - 1):
        with pytest.raises(IndexError):
            joined[outside]


def test_only_the_parts_that_are_read_are_built_and_each_once():
    built = []
    joined = Joined([2] * 5, lambda number: built.append(number) or [number, number])
    assert (joined[-1], joined[7:], next(iter(joined)), next(reversed(joined))) == (4, (3, 4, 4), 0, 4)
    assert built == [4, 3, 0]
