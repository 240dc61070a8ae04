"""Under overload the analysis gives way, and the gap that it leaves is not mistaken for a fault."""

import threading
from itertools import combinations

import pytest

from rotgauge.engine import Engine
from rotgauge.model.context import Api
from rotgauge.proxy import Analysis, analysis, backlog, fair_pool, relay
from rotgauge.scripted import Say
from tests.builders import Dialogue, Session, filler, png
from tests.proxy.harness import BODY, CHAT, PATIENCE

HUGE = BODY.ljust(backlog.HUGE_BODY_BYTES + 1)
REMIND = {"remedy": ["remind"], "remind_when": "always", "reminder": "Be brief."}


class Jam:
    """Blocks the engine, owns the analysis's clock, and notes each time that a request waits for the analysis."""

    def __init__(self, monkeypatch):
        self.now, self.waits = 0.0, 0
        self.entered, self.release = threading.Semaphore(0), threading.Event()
        read = Engine.read

        def blocked(engine, call):
            self.entered.release()
            self.release.wait(PATIENCE)
            return read(engine, call)

        async def wait(*_):
            self.waits += 1

        monkeypatch.setattr(Engine, "read", blocked)
        monkeypatch.setattr(Analysis, "wait", wait)
        monkeypatch.setattr(fair_pool, "monotonic", lambda: self.now)


@pytest.mark.parametrize("settings", [{}, REMIND], ids=["plain", "remedy"])
@pytest.mark.parametrize(("body", "threads"), [(BODY, 1), (HUGE, analysis.READERS)], ids=["small", "huge"])
def test_no_request_waits_for_an_analysis_that_is_behind(start, monkeypatch, settings, body, threads):
    monkeypatch.setattr(backlog, "MAX_STEPS", 10_000)
    proxy, jam = start(**settings), Jam(monkeypatch)
    for _ in range(threads):
        proxy.send(body=body)
        assert jam.entered.acquire(timeout=PATIENCE)
    assert jam.waits > 0
    jam.now, jam.waits = max(relay.OWN_WORK_WAIT_SECONDS, relay.HEADER_WAIT_SECONDS) + 1, 0
    queued = [proxy.send(body=body) for _ in range(3)]
    monkeypatch.setattr(backlog, "MAX_STEPS", 1)
    shed = [proxy.send(body=body) for _ in range(4)]
    jam.release.set()

    assert jam.waits == 0
    assert [response.headers["x-rotgauge-findings"] for response in queued + shed] == ["pending"] * 3 + [None] * 4
    assert [seen.body for seen in proxy.upstream.seen] == [body] * (threads + 7)
    assert (len(proxy.records()), proxy.count("requests_total", status="200")) == (threads + 3, threads + 7)
    without_remedies = threads + 3 if settings else 0
    assert proxy.count("internal_errors_total", stage="shed") == 4 + without_remedies


@pytest.mark.parametrize("excess", [-1, 0, 1])
def test_a_small_answer_waits_only_briefly_behind_a_huge_request(start, monkeypatch, excess):
    proxy, begin, waits = start(), Engine.begin, []
    entered, release = threading.Event(), threading.Event()

    def blocked(engine, *arguments):
        entered.set()
        release.wait(PATIENCE)
        return begin(engine, *arguments)

    async def wait(_, job, seconds):
        waits.append(seconds)

    monkeypatch.setattr(Engine, "begin", blocked)
    monkeypatch.setattr(Analysis, "wait", wait)
    monkeypatch.setattr(fair_pool, "monotonic", lambda: 0.0)
    proxy.send(body=BODY.ljust(backlog.HUGE_BODY_BYTES + excess))
    assert entered.wait(PATIENCE)
    proxy.send(path=f"/agents/other{CHAT}")
    release.set()
    assert len(proxy.records()) == 2

    release.clear()
    proxy.send()
    release.set()
    behind = relay.BRIEF_HEADER_WAIT_SECONDS if excess > 0 else relay.HEADER_WAIT_SECONDS
    assert waits == [relay.HEADER_WAIT_SECONDS, behind, relay.HEADER_WAIT_SECONDS]


def test_the_turn_after_a_shed_one_is_clean(start, monkeypatch):
    proxy, dialogue = start(), Dialogue(system="You sort mail.", model="gpt-4o")
    for number, room in enumerate((100, 0, 100)):
        monkeypatch.setattr(backlog, "MAX_STEPS", room)
        proxy.send(body=dialogue.user(f"Letter {number}").encode())
        dialogue.assistant("Hi there")
        proxy.drain()
    first, third = proxy.records()
    assert (third.conversation, third.findings, third.truncations) == (first.conversation, (), ())
    assert proxy.count("internal_errors_total", stage="shed") == 1


def chat(api, turn):
    dialogue = Dialogue(api, "You are a clerk. Never use the word banana.")
    for number in range(turn):
        dialogue.user(filler(300, number)).assistant(f"Answer {number}")
    return dialogue.user(filler(300, turn))


def tool_loop(api, turn):
    dialogue = Dialogue(api, "You fix bugs.", tools=["read"]).user(filler(600))
    for number in range(turn):
        dialogue.assistant(f"Answer {number}").tool("read", filler(50, number), {"path": f"{number}.py"})
    return dialogue


def screenshots(api, turn, kept=100):
    dialogue = Dialogue(api, "You read slides.")
    for number in range(turn + 1):
        dialogue.user(f"Slide {number}", [png(number)] if turn - number < kept else [])
        if number < turn:
            dialogue.assistant(f"Answer {number}")
    return dialogue


def newest_screenshot(api, turn):
    return screenshots(api, turn, 1)


def newest_screenshots(api, turn):
    return screenshots(api, turn, 2)


def sliding_window(api, turn):
    dialogue = Dialogue(api, "You are a clerk.")
    for number in range(max(0, turn - 3), turn):
        dialogue.user(filler(100, number)).assistant(f"Answer {number}")
    return dialogue.user(filler(100, turn))


@pytest.mark.parametrize("api", list(Api))
@pytest.mark.parametrize("agent", [chat, tool_loop, screenshots, newest_screenshot, newest_screenshots, sliding_window])
def test_shed_turns_add_no_finding_to_later_ones(api, agent):
    def findings(turns):
        session = Session()
        records = {turn: session.send(agent(api, turn), f"Answer {turn}") for turn in turns}
        return {(turn, found.code, found.severity) for turn, record in records.items() for found in record.findings}

    turns = range(6)
    true = findings(turns)
    for shed in (*combinations(turns, 1), *combinations(turns, 2), (1, 2, 3)):
        assert findings(turn for turn in turns if turn not in shed) <= true, shed


def test_a_stored_history_with_a_shed_turn_gives_no_finding():
    session, previous, records = Session(), {}, []
    for turn in range(5):
        dialogue = Dialogue(Api.RESPONSES, "You are a clerk.", **previous).user(
            f"Letter {turn}. " + "It is a fine day. " * 170
        )
        say = Say(f"Answer {turn}", input_tokens=1030 * (turn + 1))
        if turn != 2:
            records.append(session.send(dialogue, say))
        previous = {"previous_response_id": f"resp_{say.id}"}
    assert [(record.partial, record.findings) for record in records] == [(False, ())] * 2 + [(True, ())] * 2
