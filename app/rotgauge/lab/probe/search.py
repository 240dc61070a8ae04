"""Chooses the sizes to measure: double until the rule or the upstream gives way, then halve the gap."""

from collections.abc import Callable, Sequence

from rotgauge.lab.probe.knee import FAILING, Knee, Point, Verdict, find_knee, is_below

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
    """`bare` is the size of the request without filler."""
    doubled = (FIRST_SIZE << step for step in range(ceiling.bit_length()))
    return [0, *(size for size in doubled if bare < size < ceiling), ceiling]


def dearest_path(sizes: Sequence[int]) -> list[int]:
    """Every size of the ladder, and the halvings at its top. No search measures more, or larger, sizes."""
    path, low = list(sizes), sizes[-2]
    for _ in range(HALVINGS):
        low = _between(low, sizes[-1])
        path.append(low)
    return path


def search(sizes: Sequence[int], measure: Measure, bare: int = 0) -> None:
    points: dict[int, Point] = {}
    unread: set[int] = set()
    rechecks = RECHECKS

    def knee() -> Knee:
        return find_knee(sorted(points.values()))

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

    for size in sizes:
        visit(size)
        if unread or _has_given_way(knee(), points[0]):
            break
    for _ in range(HALVINGS if points else 0):
        found = knee()
        high = found.fails_at or min(unread, default=None)
        if found.usable is None or high is None:
            return
        middle = _between(max(found.usable, bare), high)
        if middle in points or middle in unread or middle <= bare:
            return
        visit(middle)


def _has_given_way(knee: Knee, short: Point) -> bool:
    """A rule that is only unreliable when short may still fall with length, so the search goes on."""
    return knee.verdict is Verdict.DILUTION or (knee.verdict is Verdict.FAILS_WHEN_SHORT and short.rate < FAILING)


def _between(low: int, high: int) -> int:
    return (low + high) // 2 // _ROUNDED_TO * _ROUNDED_TO
