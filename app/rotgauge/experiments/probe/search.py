"""Chooses the sizes to measure: double until the rule or the upstream gives way, then halve the gap."""

from collections.abc import Callable, Sequence

from rotgauge.experiments.probe.knee import FAILING, Point, find_knee, is_below

FIRST_SIZE = 1000
HALVINGS = 2
RECHECKS = 3
"""How many doubtful sizes may be sampled a second time."""
_ROUNDED_TO = 50

Measure = Callable[[int, bool], Point | None]
"""Runs one size and gives the plain request's count, or None if the upstream would not read it whole.

The flag asks for another batch of the plain request alone, and the count then covers both.
"""


def ladder(bare: int, ceiling: int) -> list[int]:
    """The doubling sizes up to `ceiling`, above `bare`, which is the size of the request without filler."""
    doubled = (FIRST_SIZE << step for step in range(ceiling.bit_length()))
    return [0, *(size for size in doubled if bare < size < ceiling), ceiling]


def costliest_path(sizes: Sequence[int]) -> list[int]:
    """The sizes of the costliest possible search: the whole ladder, and the halvings at its top."""
    path, low = list(sizes), sizes[-2]
    for _ in range(HALVINGS):
        low = _between(low, sizes[-1])
        path.append(low)
    return path


def search(sizes: Sequence[int], measure: Measure, bare: int = 0) -> None:
    points: dict[int, Point] = {}
    unread: set[int] = set()
    rechecks = RECHECKS

    def visit(size: int) -> None:
        nonlocal rechecks
        point = measure(size, False)
        if point is None:
            unread.add(size)
            return
        if rechecks and is_below(point, points.get(0, Point(0, 1, 1))) and point.rate > 1 / 4:
            rechecks -= 1
            point = measure(size, True) or point
        points[size] = point

    visit(0)
    rungs, halvings = list(sizes[1:]), HALVINGS
    while points and points[0].rate >= FAILING:
        found = find_knee(sorted(points.values()))
        high = found.fails_at or min(unread, default=None)
        # A mild fall at one size is often chance, so the next size must bear it out.
        is_unconfirmed = not unread and high == max(points) and points[max(points)].rate >= points[0].rate / 2
        if rungs and (high is None or is_unconfirmed):
            visit(rungs.pop(0))
            continue
        if high is None or not halvings:
            return
        middle = _between(max(bare, *(size for size in points if size < high)), high)
        if middle in points or middle <= bare:
            return
        halvings -= 1
        visit(middle)


def _between(low: int, high: int) -> int:
    return (low + high) // 2 // _ROUNDED_TO * _ROUNDED_TO
