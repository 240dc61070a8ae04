import gzip
import http.client
import threading
from contextlib import ExitStack

import pytest

from rotgauge.scripted import Say
from tests.builders import NOT_GEMINI, PATHS, Dialogue
from tests.proxy.harness import BODY, PATIENCE, answer_ok, reply


def hold_open(proxy, *chunks, headers=()):
    """The upstream sends these, if any, and then only waits. The event is set when the proxy hangs up."""
    reached, closed = threading.Event(), threading.Event()

    def answer(peer):
        if chunks:
            peer.stream(*chunks, headers=headers)
        reached.set()
        peer.wait_for_close()
        closed.set()

    proxy.upstream.answer = answer
    return reached, closed


def test_each_frame_is_relayed_as_it_arrives(proxy):
    frames = [b": ping\n\n", b"\n", b"event: ping\ndata: {}\n\n", *reply(stream=True)]
    seen = threading.Semaphore(0)

    def answer(peer):
        peer.stream()
        for frame in [*frames, b""]:
            seen.acquire(timeout=PATIENCE * 2)
            peer.chunks(frame)

    proxy.upstream.answer = answer
    with proxy.open() as connection:
        response = connection.getresponse()
        assert response.headers["x-accel-buffering"] == "no"
        for frame in [*frames, b""]:
            seen.release()
            assert response.read1() == frame


def test_crlf_frames_cut_at_every_byte_are_read(proxy, api):
    stream = b"".join(reply(api, True, Say("a\u2028ż😀", input_tokens=9))).replace(b"\n", b"\r\n")
    stream = stream.replace(rb"\u2028", "\u2028".encode()).replace(rb"\u017c", "ż".encode())
    proxy.upstream.answer = lambda peer: peer.stream(*(bytes([byte]) for byte in stream), b"")
    assert proxy.send(PATHS[api], Dialogue(api).user("Hello").encode()).body == stream
    assert proxy.records()[0].tokens.reported == 9


@pytest.mark.parametrize("frames", [0, 1])
def test_the_upstream_is_cancelled_when_the_client_leaves(proxy, frames):
    reached, closed = hold_open(proxy, *reply(stream=True)[:frames])
    with proxy.open() as connection:
        assert reached.wait(PATIENCE)
        if frames:
            assert connection.getresponse().read1()
    assert closed.wait(PATIENCE)
    assert [record.status for record in proxy.records()] == [499]


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_client_that_leaves_after_the_last_event_had_a_whole_reply(proxy, api, encoding):
    stream = b"".join(reply(api, True))
    stream = gzip.compress(stream)[:-8] if encoding == "gzip" else stream
    _, closed = hold_open(proxy, stream, headers=[("content-encoding", encoding)])
    with proxy.open(PATHS[api], Dialogue(api).user("Hello").encode()) as connection:
        assert connection.getresponse().read(len(stream)) == stream
    assert closed.wait(PATIENCE)
    assert [(record.status, record.tokens.reported) for record in proxy.records()] == [(200, 9)]


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_a_turn_ends_at_its_last_event_though_the_stream_stays_open(proxy, api):
    stream = b"".join(reply(api, True))
    hold_open(proxy, stream)
    dialogue = Dialogue(api).user("A question of this test alone")
    with proxy.open(PATHS[api], dialogue.encode()) as connection:
        assert connection.getresponse().read(len(stream)) == stream
        proxy.upstream.answer = answer_ok
        proxy.send(PATHS[api], dialogue.assistant("Hi there").user("And?").encode())
        first, second = proxy.records()
    assert (second.conversation, second.turn) == (first.conversation, 2)


@pytest.mark.parametrize("fault", ["dies", "malformed chunk", "short body"])
def test_a_broken_upstream_breaks_the_clients_stream(proxy, fault, caplog):
    first = reply(stream=True)[0]
    relayed = threading.Event()

    def answer(peer):
        if fault == "short body":
            peer.head(200, ("content-length", 9999))
            peer.wfile.write(first)
        else:
            peer.stream(first)
        if fault == "malformed chunk":
            relayed.wait(PATIENCE)
            peer.wfile.write(b"zz\r\n")
            peer.wait_for_close()
        return "die"

    def failures():
        return proxy.count("requests_total", status="502"), proxy.count("findings_total", code="request-failed")

    proxy.upstream.answer, before = answer, failures()
    with proxy.open(body=BODY.replace(b"Hello", fault.encode())) as connection:
        response = connection.getresponse()
        assert response.read(len(first)) == first
        relayed.set()
        with pytest.raises(http.client.IncompleteRead):
            response.read()
    assert ([record.failed for record in proxy.records()], caplog.text) == ([True], "")
    assert failures() == (before[0] + 1, before[1] + 1)


def test_300_streamed_errors_share_one_connection(proxy):
    proxy.upstream.answer = lambda peer: peer.stream(b'data: {"error": {"message": "busy"}}\n\n', b"", status=503)
    assert {proxy.send().status for _ in range(300)} == {503}
    # The pool may start with a few from other tests.
    assert len({seen.address for seen in proxy.upstream.seen}) < 10


def test_1000_streams_are_open_at_once(start):
    proxy, (first, *rest) = start(), reply(stream=True)
    all_open = threading.Event()

    def answer(peer):
        peer.stream(first)
        all_open.wait(PATIENCE * 3)
        peer.chunks(b"".join(rest), b"")

    proxy.upstream.answer = answer
    with ExitStack() as stack:
        connections = [stack.enter_context(proxy.open()) for _ in range(1000)]
        responses = [connection.getresponse() for connection in connections]
        all_open.set()
        assert {response.read() for response in responses} == {b"".join([first, *rest])}
    assert (len(proxy.records()), proxy.count("internal_errors_total")) == (1000, 0)


@pytest.mark.parametrize("framing", ["chunks", "length", "close"])
def test_a_large_answer_from_an_upstream_that_then_closes_arrives_whole(proxy, framing):
    piece, count = bytes(range(256)) * 4, 16_000

    def answer(peer):
        if framing == "chunks":
            peer.stream()
            peer.wfile.write(b"400\r\n%b\r\n" % piece * count + b"0\r\n\r\n")
        else:
            peer.head(200, ("connection", "close"), *[("content-length", len(piece) * count)] * (framing == "length"))
            peer.wfile.write(piece * count)
        return "die"

    proxy.upstream.answer = answer
    with proxy.open("/v1/files/f/content", b"", method="GET") as connection:
        response = connection.getresponse()
        assert all(response.read(len(piece)) == piece for _ in range(count))
        assert response.read() == b""
