"""Makes sure that a turn is finished before any request that arrived after its reply is begun.

A large request is read on a side thread, so its reply can end, and the next request arrive, before it has begun.
Only then does anything wait, and only the same agent's later requests.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar


@dataclass(eq=False, kw_only=True)
class Ticket:
    """A turn's place in the order: when its request arrived and its reply ended, and how far it has got."""

    agent: str
    arrived: int
    """From one counter with `ended`."""
    ended: int | None = None
    begun: bool = False
    held: bool = False


T = TypeVar("T", bound=Ticket)


@dataclass
class _Lane(Generic[T]):
    late: dict[T, None] = field(default_factory=dict)
    """Ended but not begun, in the order that they ended."""
    held: list[tuple[int, T]] = field(default_factory=list)
    """A heap of those that are ready to begin, by arrival."""

    def admits(self, arrived: int) -> bool:
        first = next(iter(self.late), None)
        return first is None or arrived < (first.ended or 0)


class Ordering(Generic[T]):
    """Calls `begin` and then `finish` once for each ticket. Use it from one thread."""

    def __init__(self, begin: Callable[[T], None], finish: Callable[[T], None]) -> None:
        self._begin = begin
        self._finish = finish
        self._lanes: dict[str, _Lane[T]] = {}

    def ready(self, ticket: T) -> None:
        lane = self._lanes.get(ticket.agent)
        if lane is None:
            self._begin(ticket)
            ticket.begun = True
            return
        ticket.held = True
        heapq.heappush(lane.held, (ticket.arrived, ticket))
        while lane.held and lane.admits(lane.held[0][0]):
            _, first = heapq.heappop(lane.held)
            self._begin(first)
            first.begun, first.held = True, False
            if first in lane.late:
                del lane.late[first]
                self._finish(first)
        if not lane.late:
            del self._lanes[ticket.agent]

    def ended(self, ticket: T) -> None:
        if ticket.begun:
            self._finish(ticket)
        else:
            self._lanes.setdefault(ticket.agent, _Lane()).late[ticket] = None
