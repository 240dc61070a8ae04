"""A lazy sequence, so that a turn builds objects only for the parts of a long history that it reads."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, TypeVar, overload

T = TypeVar("T")


class Joined(Sequence[T]):
    """Parts of known lengths, end to end. `build` makes a part from its number, when one of its items is first read.

    >>> letters = Joined([2, 0, 3], ["ab", "", "cde"].__getitem__)
    >>> letters[-1], letters[1:4]
    ('e', ('b', 'c', 'd'))
    """

    __slots__ = ("_build", "_length", "_parts", "_starts")

    def __init__(self, lengths: Iterable[int], build: Callable[[int], Sequence[T]]) -> None:
        *self._starts, self._length = accumulate(lengths, initial=0)
        self._parts: list[Sequence[T] | None] = [None] * len(self._starts)
        self._build = build

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(map(self._part, range(len(self._parts))))

    def __reversed__(self) -> Iterator[T]:
        return chain.from_iterable(reversed(self._part(number)) for number in reversed(range(len(self._parts))))

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...

    def __getitem__(self, index: Any) -> T | tuple[T, ...]:
        if type(index) is slice:
            start, stop, step = index.indices(self._length)
            return self._between(start, stop) if step == 1 else tuple(self)[index]
        if not -self._length <= index < self._length:
            raise IndexError(index)
        at: int = index % self._length
        number = bisect_right(self._starts, at) - 1
        return self._part(number)[at - self._starts[number]]

    def _between(self, start: int, stop: int) -> tuple[T, ...]:
        if start >= stop:
            return ()
        starts = self._starts
        numbers = range(bisect_right(starts, start) - 1, bisect_right(starts, stop - 1))
        pieces = [self._part(number)[max(start - starts[number], 0) : stop - starts[number]] for number in numbers]
        return tuple(chain.from_iterable(pieces))

    def _part(self, number: int) -> Sequence[T]:
        part = self._parts[number]
        if part is None:
            part = self._parts[number] = self._build(number)
        return part
