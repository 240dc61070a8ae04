"""Makes sure that a turn is finished before any request that arrived after its reply is begun.

A large request is read on a side thread, and a turn may wait for another process, so its reply can end, and the next
request arrive, before it has begun. Only then does anything wait, and only the same agent's later requests.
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

    @property
    def may_go_on(self) -> bool:
        first = next(iter(self.late), None)
        return bool(self.held) and (first is None or self.held[0][0] < (first.ended or 0))


class Ordering(Generic[T]):
    """Calls `begin` and then `finish` for each ticket. Use it from one thread.

    If `begin` returns False, the ticket has not begun, and must be passed to `ready` again later. No call begins more
    than one ticket, so that other agents get their turn: `on_more` asks for a call of `resume`.
    """

    def __init__(self, begin: Callable[[T], bool], finish: Callable[[T], None], on_more: Callable[[T], None]) -> None:
        self._begin = begin
        self._finish = finish
        self._on_more = on_more
        self._lanes: dict[str, _Lane[T]] = {}

    def ready(self, ticket: T) -> None:
        lane = self._lanes.get(ticket.agent)
        if lane is None:
            ticket.begun = self._begin(ticket)
            return
        ticket.held = True
        heapq.heappush(lane.held, (ticket.arrived, ticket))
        self.resume(ticket)

    def resume(self, ticket: T) -> None:
        """Begins the next held ticket of this ticket's agent, if one may begin."""
        lane = self._lanes.get(ticket.agent)
        if lane is None or not lane.may_go_on:
            return
        _, first = heapq.heappop(lane.held)
        first.held = False
        first.begun = self._begin(first)
        if first.begun and first in lane.late:
            del lane.late[first]
            self._finish(first)
        if lane.may_go_on:
            self._on_more(lane.held[0][1])
        elif not lane.late:
            del self._lanes[ticket.agent]

    def ended(self, ticket: T) -> None:
        if ticket.begun:
            self._finish(ticket)
        else:
            self._lanes.setdefault(ticket.agent, _Lane()).late[ticket] = None
