"""`max_inflight_bytes`, on the way upstream."""

import asyncio
import json
import threading
import tracemalloc
from contextlib import ExitStack

import pytest

from rotgauge.model.context import Api
from rotgauge.proxy import uploads
from rotgauge.proxy.uploads import NoRoomError, Upload, Uploads
from rotgauge.wire import Reader
from tests.builders import PATHS, Dialogue, filler
from tests.proxy.harness import BODY, PATIENCE, answer_ok, error_of
from tests.store.waiting import eventually

SIZE = 200_000
LARGE = BODY.ljust(SIZE)
ROOM_FOR_TWO = {"max_inflight_bytes": 4 * 2 * SIZE}


def half_sent(proxy, stack):
    """An upload that has its room, and lacks its second half."""
    before = proxy.count("inflight_bytes", holder="relay")
    connection = stack.enter_context(proxy.open(body=LARGE[: SIZE // 2], headers={"content-length": SIZE}))
    eventually(lambda: proxy.count("inflight_bytes", holder="relay") == before + SIZE)
    return connection


@pytest.mark.parametrize("api", list(Api))
def test_a_request_that_finds_no_room_gets_503_in_its_apis_form(start, monkeypatch, api):
    monkeypatch.setattr(uploads, "WAIT_SECONDS", 0)
    proxy = start(**ROOM_FOR_TWO)
    with ExitStack() as stack:
        half_sent(proxy, stack), half_sent(proxy, stack)
        refused = proxy.send(PATHS[api], LARGE)
        assert proxy.send(body=BODY.ljust(uploads.FREE_BYTES)).status == 200
    assert (refused.status, refused.headers["retry-after"]) == (503, "1")
    assert "max_inflight_bytes" in error_of(refused)
    error = json.loads(refused.body)["error"]
    assert error.get("type", error.get("status")) == ("UNAVAILABLE" if api is Api.GEMINI else "api_error")
    assert proxy.count("refused_requests_total") == proxy.count("requests_total", status="503") == 1
    eventually(lambda: proxy.count("inflight_bytes", holder="relay") == 0)
    assert proxy.send(body=LARGE).status == 200


def test_half_read_uploads_do_not_deadlock(start, monkeypatch):
    monkeypatch.setattr(uploads, "WAIT_SECONDS", PATIENCE)
    proxy, statuses = start(**ROOM_FOR_TWO), []
    senders = [threading.Thread(target=lambda: statuses.append(proxy.send(body=LARGE).status)) for _ in range(6)]
    with ExitStack() as stack:
        begun = [half_sent(proxy, stack), half_sent(proxy, stack)]
        for sender in senders:
            sender.start()
        for connection in begun:
            connection.send(LARGE[SIZE // 2 :])
            with connection.getresponse() as response:
                statuses.append(response.status)
        for sender in senders:
            sender.join()
    assert statuses == [200] * 8
    assert [seen.body for seen in proxy.upstream.seen] == [LARGE] * 8


def test_bodies_are_freed_while_a_slow_upstream_holds_their_requests(start, monkeypatch):
    monkeypatch.setattr(uploads, "WAIT_SECONDS", PATIENCE)
    proxy, arrived, release = start(**ROOM_FOR_TWO), threading.Semaphore(0), threading.Event()
    proxy.upstream.answer = lambda peer: (arrived.release(), release.wait(PATIENCE), answer_ok(peer))

    def bodies_held():
        traces = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, uploads.__file__)]).traces
        return sum(trace.size >= SIZE for trace in traces)

    with ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        stack.callback(release.set)
        connections = []
        for number in range(20):
            connections.append(stack.enter_context(proxy.open(body=LARGE.replace(b"Hello", b"%5d" % number))))
            assert arrived.acquire(timeout=PATIENCE)
            proxy.drain()
        eventually(lambda: proxy.count("inflight_bytes", holder="relay") == bodies_held() == 0)
        assert 0 < proxy.count("inflight_bytes", holder="analysis") < SIZE
        release.set()
        for connection in connections:
            with connection.getresponse() as response:
                assert (response.status, bool(response.read())) == (200, True)
    assert (len(proxy.records()), proxy.count("inflight_bytes")) == (20, 0)


@pytest.mark.parametrize(("capture", "is_shed"), [("evidence", False), ("full", True)])
def test_turns_that_await_their_replies_are_compressed_or_else_shed(start, capture, is_shed):
    dialogue = Dialogue(system="Never run `git push`.", tools=["read"]).user("Read the orders.")
    dialogue.tool("read", filler(40_000)).assistant("They are read.")
    proxy = start(max_inflight_bytes=20 * len(dialogue.encode()), capture=capture)
    arrived, release, connections = threading.Semaphore(0), threading.Event(), []
    for _ in range(2):
        proxy.send(body=dialogue.copy().user("Go on.").encode())
        proxy.drain()
    proxy.upstream.answer = lambda peer: (arrived.release(), release.wait(PATIENCE), answer_ok(peer))
    with ExitStack() as stack:
        stack.callback(release.set)
        for number in range(12):
            connections.append(stack.enter_context(proxy.open(body=dialogue.copy().user(f"Sum {number}.").encode())))
            assert arrived.acquire(timeout=PATIENCE)
            proxy.drain()
        release.set()
        for connection in connections:
            with connection.getresponse() as response:
                assert (response.status, bool(response.read())) == (200, True)
    shed = proxy.count("incomplete_turns_total", reason="shed")
    assert (shed > 0, len(proxy.records()), proxy.count("internal_errors_total")) == (is_shed, 14 - shed, shed)


def test_a_compressed_body_still_gives_its_cached_messages():
    body, reader = Dialogue().user("One.").assistant("Two.").user(filler(20_000)).encode(), Reader(10**7)
    texts = [message.text for message in reader.request(Api.CHAT, body).messages]
    cached = reader.request(Api.CHAT, body).messages
    assert cached[0].source.compress() < len(body) / 4
    assert [message.text for message in cached] == texts


def test_an_upload_that_stalls_gives_its_room_back(start, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.05)
    proxy = start(**ROOM_FOR_TWO)
    with proxy.open(body=b"{", headers={"content-length": SIZE}) as connection, connection.getresponse() as response:
        assert (response.status, response.headers["connection"]) == (408, "close")
    assert proxy.count("inflight_bytes") == 0


def test_room_is_given_in_order_and_a_body_of_unknown_length_never_waits_with_some():
    async def run():
        room = Uploads(100, lambda _: None)
        first, large, small, growing = (Upload(room) for _ in range(4))
        await room.reserve(first, 60)
        await room.reserve(growing, 10)
        waiting = [asyncio.create_task(room.reserve(upload, size)) for upload, size in ((large, 500), (small, 5))]
        await asyncio.sleep(0)
        await room.reserve(growing, 40)
        with pytest.raises(NoRoomError):
            await room.reserve(growing, 41)
        growing.release()
        assert (large.reserved, small.reserved) == (0, 0)
        first.release()
        assert (large.reserved, small.reserved) == (500, 0)  # larger than the limit, and so alone
        large.release()
        await asyncio.gather(*waiting)
        assert small.reserved == 5

    asyncio.run(run())
