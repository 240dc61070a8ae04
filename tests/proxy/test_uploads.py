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
from tests.builders import PATHS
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
    proxy, arrived, release = start(max_inflight_bytes=4 * 2 * SIZE * 4), threading.Semaphore(0), threading.Event()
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
        # 3/4 of the room for turns that await their replies is taken by 12, and the others are shed.
        assert proxy.count("inflight_bytes", holder="analysis") == 12 * SIZE
        release.set()
        for connection in connections:
            with connection.getresponse() as response:
                assert (response.status, bool(response.read())) == (200, True)
    assert (len(proxy.records()), proxy.count("inflight_bytes")) == (12, 0)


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
