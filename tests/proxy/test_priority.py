import asyncio
import sys
import threading

import pytest

from rotgauge.model import gate as gates
from rotgauge.model.context import Message, Role
from rotgauge.model.gate import Gate, gate
from rotgauge.proxy import priority
from rotgauge.proxy.priority import SWITCH_SECONDS, relay_priority


@pytest.fixture
def patient(monkeypatch):
    """No pause runs out, and none ran out before."""
    monkeypatch.setattr(gates, "LONGEST_PAUSE_SECONDS", 60)
    monkeypatch.setattr(gate, "_open_until", 0)
    yield
    gate.open()


def test_the_interval_is_short_until_the_last_one_leaves():
    usual = sys.getswitchinterval()
    with relay_priority:
        with relay_priority:
            pass
        assert sys.getswitchinterval() == pytest.approx(SWITCH_SECONDS, abs=2e-6)
    assert sys.getswitchinterval() == usual


def test_a_long_analysis_is_paused_until_an_iteration_of_the_loop_does_nothing(monkeypatch, patient):
    clock = iter([1, 2, 3, 3])
    monkeypatch.setattr(priority, "perf_counter", lambda: next(clock))

    async def closed():
        relay_priority.claim()
        seen = [gate.is_closed]
        with relay_priority:
            relay_priority.claim()
        for _ in range(4):
            seen.append(gate.is_closed)
            await asyncio.sleep(0)
        return seen

    assert asyncio.run(closed()) == [False, True, True, True, False]


def test_a_new_fact_waits_at_the_gate(monkeypatch, patient):
    waiting, wait, seen = threading.Event(), gate.wait, []
    monkeypatch.setattr(gate, "wait", lambda: (waiting.set(), wait()))
    analysis = threading.Thread(target=Message(Role.USER, (), 0, 0).fact, args=[lambda _: seen.append(gate.is_closed)])
    assert gate.close()
    analysis.start()
    assert waiting.wait(60)
    gate.open()
    analysis.join()
    assert seen == [False]


def test_a_relay_that_is_never_idle_leaves_the_analysis_a_share(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(gates, "monotonic", lambda: now[0])
    own = Gate()
    assert own.close()
    own.wait()
    assert (own.is_closed, own.close()) == (False, False)
    now[0] += 2 * gates.OWN_SHARE_SECONDS
    assert own.close()
