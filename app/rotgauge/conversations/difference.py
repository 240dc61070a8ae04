"""The one comparison of a request with the turn before it. Messages, images and documents all go through it.

>>> difference("abc", "bcd")  # a sliding window
Difference(came=(2,), left=(0,), doubled=(), misplaced=None)
>>> difference("abc", "acbb")
Difference(came=(3,), left=(), doubled=(3,), misplaced=1)
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct


class Difference(Struct, frozen=True):
    """Which items were added, removed, duplicated or reordered."""

    came: tuple[int, ...] = ()
    """The positions, in the new sequence, of the items that the old one lacked."""
    left: tuple[int, ...] = ()
    """The positions, in the old sequence, of the items that are gone."""
    doubled: tuple[int, ...] = ()
    """Those of `came` that are further copies of an old item."""
    misplaced: int | None = None
    """The position, in the new sequence, of the first old item that is out of order."""


def difference(before: Sequence[Hashable], now: Sequence[Hashable]) -> Difference:
    """Compares two sequences of ids. An id may recur, as a stock reply or an unchanged screenshot does."""
    if now[: len(before)] == before:
        came, old = tuple(range(len(before), len(now))), set(before)
        return Difference(came, (), tuple([at for at in came if now[at] in old]))
    had, has = Counter(before), Counter(now)
    left = _positions(before, range(len(before)), had - has)
    # A list may put its newest item last or first.
    readings = [_positions(now, order, has - had) for order in (reversed(range(len(now))), range(len(now)))]
    in_order = [came for came in readings if _is_subsequence((now[at] for at in _others(now, came)), before)]
    came, misplaced = (in_order or readings)[0], None
    if not in_order:
        pairs = zip(_others(now, came), _others(before, left), strict=True)
        misplaced = next(new for new, old in pairs if now[new] != before[old])
    return Difference(came, left, tuple([at for at in came if now[at] in had]), misplaced)


def common_start(first: Iterable[object], second: Iterable[object]) -> int:
    """The length of the prefix that two sequences share."""
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count


def _positions(items: Sequence[Hashable], order: Iterable[int], wanted: Counter[Hashable]) -> tuple[int, ...]:
    found = []
    for at in order:
        if wanted.get(items[at]):
            wanted[items[at]] -= 1
            found.append(at)
    return tuple(sorted(found))


def _others(items: Sequence[Hashable], positions: Iterable[int]) -> list[int]:
    skipped = set(positions)
    return [at for at in range(len(items)) if at not in skipped]


def _is_subsequence(part: Iterable[Hashable], whole: Iterable[Hashable]) -> bool:
    rest = iter(whole)
    return all(one in rest for one in part)
