"""What an overloaded analysis gives up, and in which order."""

import asyncio
import threading

import pytest

from rotgauge.engine import Engine
from rotgauge.model.context import Api
from rotgauge.proxy import Analysis, backlog, relay
from rotgauge.proxy.backlog import SMALL_BODY_BYTES, Backlog
from rotgauge.proxy.fair_pool import FairPool
from rotgauge.scripted import Say
from rotgauge.settings import Settings
from tests.builders import PATHS, Dialogue, filler, png
from tests.proxy.harness import BODY, CHAT, PATIENCE, reply

ROOM = 8 * 1024 * 1024
SMALL = BODY.ljust(SMALL_BODY_BYTES)
LARGE = BODY.ljust(SMALL_BODY_BYTES + 1)


def with_image(api=Api.CHAT):
    return Dialogue(api).user("What is this?", [png(1)]).encode().ljust(len(LARGE))


@pytest.mark.parametrize(
    ("own", "others", "skims", "admitted"),
    [
        (2 / 8 - 0.01, 0, False, "small text image"),
        (2 / 8, 0, True, "small text image"),
        (4 / 8, 0, True, "small image"),
        (0, 5 / 8 - 0.01, False, "small text image"),
        (0, 5 / 8, True, "small text image"),
        (0, 6 / 8, True, "small image"),
        (0, 7 / 8, True, "small"),
        (3, 3, True, "small"),
    ],
)
def test_the_costly_work_goes_first(own, others, skims, admitted):
    queue = Backlog(4 * ROOM, lambda *_: None)
    queue.add("own", 1, int(own * ROOM))
    queue.add("other", 1, int(others * ROOM))
    bodies = {"small": SMALL, "text": LARGE, "image": with_image()}
    assert [name for name, body in bodies.items() if queue.admits("own", body)] == admitted.split()
    queue.add("own", 1, len(LARGE))
    assert (queue.skims("own", len(LARGE)), queue.skims("own", len(SMALL))) == (skims, False)


@pytest.mark.parametrize("api", list(Api))
def test_images_are_told_from_text_about_them(api):
    queue = Backlog(4 * ROOM, lambda *_: None)
    queue.add("own", 1, ROOM // 2)
    code = Dialogue(api).user('Fix {"type": "image", "image_url": "a"} for image/png.').encode().ljust(len(LARGE))
    assert (queue.admits("own", with_image(api)), queue.admits("own", code)) == (True, False)


def test_agents_are_served_in_turn():
    pool, done, release = FairPool(1, "test"), [], threading.Event()
    pool.submit("gate", release.wait, PATIENCE)
    for step in ("a1", "a2", "a3", "b1", "c1", "b2"):
        pool.submit(step[0], done.append, step)
    release.set()
    pool.close()
    assert done == ["a1", "b1", "c1", "a2", "b2", "a3"]


@pytest.fixture
def jam(stall):
    return stall(lambda _, call: call.agent == "coder")


def test_a_flood_of_large_turns_costs_no_small_turn_and_no_wrong_slice(start, jam):
    proxy, slides = start(max_inflight_bytes=4 * 40 * len(LARGE)), Dialogue(system="You review slides.")
    for number in range(1, 31):
        proxy.send(f"/agents/coder{CHAT}", LARGE)
        proxy.send(f"/agents/chat{CHAT}")
        if number <= 6:
            slides.user(f"Here is slide {number}.", [png(number)] if number <= 2 else [])
            proxy.send(body=slides.encode().ljust(len(LARGE)), headers={"x-rotgauge-images-total": number})
            slides.assistant("Hi there")
    jam.set()
    records = proxy.records()
    assert [record.skimmed for record in records if record.agent == "chat"] == [False] * 30
    assert proxy.count("truncations_total", kind="newest_image") == 4
    assert proxy.count("incomplete_turns_total", reason="shed") == 10
    assert proxy.count("incomplete_turns_total", reason="skimmed") == sum(record.skimmed for record in records) > 0
    assert proxy.count("requests_total", agent="coder", model="gpt-4o") == 30
    assert proxy.count("backlog_steps") == 0


def test_only_one_giant_text_is_analysed_at_a_time(start, jam):
    size = backlog.HUGE_BODY_BYTES + 1
    proxy = start(max_inflight_bytes=64 * backlog.HUGE_BODY_BYTES)
    for body in (BODY, BODY, with_image()):
        proxy.send(f"/agents/coder{CHAT}", body.ljust(size))
    jam.set()
    assert sorted(record.images for record in proxy.records()) == [0, 1]
    proxy.send(body=BODY.ljust(size))
    assert len(proxy.records()) == 3


@pytest.mark.parametrize("api", list(Api))
def test_a_shed_turn_keeps_its_model(start, monkeypatch, api):
    monkeypatch.setattr(backlog, "MAX_STEPS", 0)
    proxy, dialogue = start(), Dialogue(api).tool("delegate", "done", {"model": "haiku"})
    proxy.send(PATHS[api], dialogue.encode())
    assert (proxy.records(), proxy.count("requests_total", model=dialogue.model)) == ([], 1)


def test_an_agent_gets_its_remedies_while_another_has_a_backlog(start, jam, monkeypatch):
    monkeypatch.setattr(relay, "QUEUE_WAIT_SECONDS", PATIENCE)
    proxy = start(agents={"chat": {"remedy": ["remind"], "remind_when": "always", "reminder": "Be brief."}})
    for _ in range(10):
        proxy.send(f"/agents/coder{CHAT}", LARGE)
    assert proxy.send(f"/agents/chat{CHAT}").headers["x-rotgauge-remedies"] == "remind"


def test_a_request_waits_long_only_for_its_own_work(start, jam, monkeypatch):
    waits, reading, held = [], threading.Semaphore(0), Engine.read

    async def wait(_, job, seconds):
        if len(waits) < 4 and seconds == relay.QUEUE_WAIT_SECONDS:
            await asyncio.to_thread(reading.acquire, timeout=PATIENCE)
        if seconds:
            waits.append(seconds)

    monkeypatch.setattr(Engine, "read", lambda *arguments: (reading.release(), held(*arguments))[1])
    monkeypatch.setattr(Analysis, "wait", wait)
    monkeypatch.setattr(FairPool, "is_behind", lambda *_: False)
    proxy = start(remedy=["trim"])
    for _ in range(3):  # there are two readers
        proxy.send(f"/agents/coder{CHAT}", BODY.ljust(backlog.HUGE_BODY_BYTES + 1))
    jam.set()
    assert waits == [relay.QUEUE_WAIT_SECONDS, relay.OWN_WORK_WAIT_SECONDS] * 2 + [relay.QUEUE_WAIT_SECONDS]
    assert proxy.count("incomplete_turns_total", reason="untreated") == 3


def test_the_estimate_learns_from_what_was_sent_when_a_remedy_came_too_late(start, jam, monkeypatch):
    monkeypatch.setattr(relay, "QUEUE_WAIT_SECONDS", 0)
    monkeypatch.setattr(relay, "OWN_WORK_WAIT_SECONDS", 0)
    dialogue = Dialogue(model="unlisted-model").user("List the orders.").tool("orders", filler(20_000))
    proxy, size = start(remedy=["trim"]), Engine(Settings()).inspect(dialogue.call()).record.tokens.estimated
    proxy.upstream.answer = lambda peer: peer.whole(reply(say=Say("Done.", input_tokens=size))[0])
    proxy.send(f"/agents/coder{CHAT}", dialogue.encode())
    jam.set()
    proxy.send(f"/agents/coder{CHAT}", dialogue.assistant("Done.").user("Thanks.").encode())
    first, second = proxy.records()
    assert [(remedy.name, remedy.outcome) for remedy in first.remedies] == [("trim", "skipped")]
    assert (second.turn, second.tokens.estimated) == (2, pytest.approx(size, rel=0.01))
