from hypothesis import given
from hypothesis import strategies as st

from rotgauge.proxy.ordering import Ordering, Ticket


@given(st.permutations([(step, turn) for turn in range(6) for step in ("ready", "end")]), st.randoms())
def test_a_turn_finishes_before_any_that_arrived_after_its_end_begins(events, random):
    calls, tickets, later = [], {}, []

    def begin(ticket):
        """Some tickets first wait for another process."""
        if waits and random.random() < 0.5:
            waits.pop()
            later.append((ordering.ready, ticket))
            return False
        calls.append(("begin", ticket))
        return True

    def run_later(share):
        while later and random.random() < share:
            step, ticket = later.pop(random.randrange(len(later)))
            step(ticket)

    waits = [None] * 4
    ordering = Ordering(begin, lambda t: calls.append(("finish", t)), lambda t: later.append((ordering.resume, t)))
    for clock, (step, turn) in enumerate(events):
        ticket = tickets.setdefault(turn, Ticket(agent=random.choice("aab"), arrived=2 * clock))
        if step == "end":
            ticket.ended = 2 * clock + 1
        (ordering.ended if step == "end" else ordering.ready)(ticket)
        run_later(0.3)
    run_later(2)

    assert len(calls) == len(set(calls)) == 12
    for one in tickets.values():
        assert calls.index(("begin", one)) < calls.index(("finish", one))
        for other in tickets.values():
            if one.agent == other.agent and one.ended < other.arrived:
                assert calls.index(("finish", one)) < calls.index(("begin", other))
