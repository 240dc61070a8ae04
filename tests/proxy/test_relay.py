import gzip
import json
import socket
import zlib

import brotli
import pytest
import zstandard

from rotgauge.model.context import Api
from tests.builders import PATHS, Dialogue
from tests.proxy.harness import BODY, CHAT, PATIENCE, RawUpstream, error_of, refusing_url, reply

CODECS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


@pytest.mark.parametrize("stream", [False, True])
def test_a_turn_passes_unchanged_and_is_recorded(proxy, api, stream):
    body = Dialogue(api, stream=stream, unknown={"signature": "é"}).user("Hello").encode().replace(b", ", b" ,\n\t")
    chunks = reply(api, stream)
    proxy.upstream.answer = lambda peer: peer.stream(*chunks, b"") if stream else peer.whole(chunks[0])
    response = proxy.send(PATHS[api], body)
    assert (proxy.upstream.seen[0].body, response.body) == (body, b"".join(chunks))
    (record,) = proxy.records()
    assert (record.protocol, record.status, record.tokens.reported) == (api, 200, 9)
    assert {name: value for name, value in response.getheaders() if name.startswith("x-rotgauge-")} == {
        "x-rotgauge-turn": record.id,
        "x-rotgauge-conversation": record.conversation,
        "x-rotgauge-tokens": str(record.tokens.estimated),
        "x-rotgauge-remedies": "",
        "x-rotgauge-findings": "",
    }


def test_the_findings_header_names_the_warnings(start):
    response = start(usable_budget=1000).send(body=Dialogue().user("word " * 3000).encode())
    assert "over-budget" in response.headers["x-rotgauge-findings"].split(",")


@pytest.mark.parametrize(
    "body",
    [
        b"not json",
        b"\xff\xfe",
        b"",
        BODY[:-1] + b', "temperature": NaN}',
        BODY[:-1] + b', "seed": ' + b"9" * 30 + b"}",
        BODY[:-1] + b', "x": ' + b"[" * 5000 + b"]" * 5000 + b"}",
        BODY.replace(b"Hello", rb"\ud83c"),
        BODY.replace(b"Hello", b"word " * 300_000),
    ],
    ids=["text", "binary", "empty", "nan", "long-integer", "deep", "surrogate", "large"],
)
def test_an_odd_body_is_forwarded_and_counted(proxy, body):
    before = proxy.count("requests_total", status="200")
    assert proxy.send(body=body).status == 200
    assert proxy.upstream.seen[0].body == body
    assert proxy.count("requests_total", status="200") == before + 1


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("codec", CODECS)
def test_compressed_bodies_pass_as_they_are_and_are_read(proxy, codec, status):
    overflow = b'{"error": {"code": "context_length_exceeded", "message": "maximum context length is 8192 tokens"}}'
    asked, answered = CODECS[codec](BODY), CODECS[codec](reply()[0] if status == 200 else overflow)
    proxy.upstream.answer = lambda peer: peer.whole(answered, status, ("content-encoding", codec))
    response = proxy.send(body=asked, headers={"content-encoding": codec})
    (seen,), (record,) = proxy.upstream.seen, proxy.records()
    assert (seen.body, seen.headers["content-encoding"]) == (asked, codec)
    assert (response.status, response.body, response.headers["content-encoding"]) == (status, answered, codec)
    assert record.tokens.reported == 9 if status == 200 else "overflow" in record.truncations


def test_an_unknown_encoding_is_left_to_the_upstream(proxy):
    assert proxy.send(body=b"???", headers={"content-encoding": "lz9"}).status == 200
    assert (proxy.upstream.seen[0].body, proxy.records()) == (b"???", [])


@pytest.mark.parametrize("status", [307, 400, 429, 529])
def test_an_error_or_a_redirect_is_neither_changed_nor_followed(proxy, status):
    given = [("retry-after", "7"), ("location", f"{proxy.upstream.url}/other"), ("date", "today"), ("server", "up")]
    proxy.upstream.answer = lambda peer: peer.whole(b'{"error": {}}', status, *given)
    response = proxy.send()
    assert (response.status, response.body, len(proxy.upstream.seen)) == (status, b'{"error": {}}', 1)
    passed = [header for header in response.getheaders() if not header[0].startswith("x-rotgauge-")]
    assert passed == [("content-length", "13"), *given]


def test_only_end_to_end_headers_are_forwarded(proxy):
    kept = {"authorization": "Bearer k", "x-long": "x" * 30_000}
    hop = {"connection": "Upgrade, x-hop", "upgrade": "h2c", "x-hop": "1", "te": "trailers", "proxy-authorization": "p"}
    ours = {"x-rotgauge-agent": "a", "x-rotgauge-conversation": "c", "x-rotgauge-images-total": "0"}
    assert proxy.send(headers=kept | hop | ours).status == 200
    framing = {"host": proxy.upstream.url.removeprefix("http://"), "content-length": str(len(BODY))}
    assert {name.lower(): value for name, value in proxy.upstream.seen[0].headers.items()} == kept | framing


def test_a_header_that_is_not_utf_8_is_relayed_with_its_bad_byte_replaced(proxy):
    assert proxy.send(headers={"x-title": b"caf\xe9"}).status == 200
    assert proxy.upstream.seen[0].headers["x-title"].encode("latin-1") == "caf\ufffd".encode()


def test_a_repeated_header_and_one_in_utf_8_pass_as_they_are(proxy):
    name = "Zażółć".encode()
    proxy.send(headers={"x-beta": "one", "X-Beta": "two", "x-title": name})
    headers = proxy.upstream.seen[0].headers
    assert (headers.get_all("x-beta"), headers["x-title"].encode("latin-1")) == (["one", "two"], name)


def test_cookies_and_large_headers_reach_the_client_and_no_other_request(proxy):
    given = [("set-cookie", "a=1"), ("set-cookie", "b=" + "2" * 30_000), ("keep-alive", "timeout=5")]
    proxy.upstream.answer = lambda peer: peer.whole(b"{}", 200, *given)
    response = proxy.get("/v1/models")
    assert response.getheaders() == [("content-length", "2"), *given[:2]]
    proxy.get("/v1/models")
    assert "cookie" not in proxy.upstream.seen[1].headers


@pytest.mark.parametrize("method", ["GET", "DELETE", "PUT", "OPTIONS", "POST"])
@pytest.mark.parametrize(
    "target", ["/v1/models/org%2Fname?a=%2f&b=c+d&a", "/docs", "/openapi.json", "//x/y", '/a/?b={"c"}']
)
def test_other_paths_are_relayed_untouched(proxy, method, target):
    response = proxy.send(target, b"data", method=method)
    (seen,) = proxy.upstream.seen
    assert (seen.method, seen.target, seen.body) == (method, target, b"data")
    assert ("x-rotgauge-turn" in response.headers, proxy.records()) == (False, [])


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 304), ("GET", 204)])
def test_an_answer_with_no_body(proxy, method, status):
    proxy.upstream.answer = lambda peer: peer.head(status, ("content-length", 0 if status == 204 else 50))
    response = proxy.send("/v1/files/f", b"", method=method)
    assert (response.status, response.body) == (status, b"")


@pytest.mark.parametrize(
    ("prefix", "headers", "agent"),
    [
        ("", {}, "default"),
        ("", {"x-rotgauge-agent": "coder"}, "coder"),
        ("/agents/my%20bot", {"x-rotgauge-agent": "coder"}, "my bot"),
    ],
)
def test_the_agent_is_named_by_path_or_header(proxy, prefix, headers, agent):
    path = "/openai/deployments/d/chat/completions?api-version=1"
    proxy.send(prefix + path, headers=headers)
    assert (proxy.upstream.seen[0].target, proxy.records()[0].agent) == (path, agent)


def test_an_agent_has_its_own_upstream(start):
    with RawUpstream() as other:
        proxy = start(upstream="{}/base/v2", agents={"far": {"upstream": other.url}})
        proxy.send(f"/agents/far{CHAT}")
        proxy.send(f"/agents/near{CHAT}")
    assert [seen.target for seen in other.seen + proxy.upstream.seen] == [CHAT, "/base/v2/chat/completions"]


@pytest.mark.parametrize(("value", "turns"), [("1", 0), ("true", 0), ("0", 1), ("false", 1)])
def test_bypass(proxy, value, turns):
    assert proxy.send(headers={"x-rotgauge-bypass": value}).status == 200
    assert len(proxy.records()) == turns
    assert "x-rotgauge-bypass" not in proxy.upstream.seen[0].headers


def test_a_request_cannot_choose_the_host_or_leave_the_base_path(proxy):
    with RawUpstream() as other:
        host = other.url.removeprefix("http://")
        for target in (f"{other.url}/x", f"@{host}/x", "/v1/../x", "/v1/%2e%2E/x", "/agents/a/..%2fx"):
            assert proxy.get(target).status == 400
        assert proxy.get(f"//{host}/x", {"x-forwarded-host": host}).status == 200
    assert (other.seen, [seen.target for seen in proxy.upstream.seen]) == ([], [f"//{host}/x"])


def test_a_websocket_upgrade_gets_426(proxy, caplog):
    response = proxy.get("/v1/responses", {"connection": "Upgrade", "upgrade": "websocket"})
    assert (response.status, proxy.upstream.seen, caplog.text) == (426, [], "")
    assert "HTTP" in error_of(response)


@pytest.mark.parametrize("how", ["length", "chunked", "gzip", "zstd"])
def test_the_size_limit(start, how):
    proxy = start(max_body_bytes=1000)

    def send(size):
        body = BODY.ljust(size)
        if how == "chunked":
            with proxy.open(body=b"", headers={"transfer-encoding": "chunked"}) as connection:
                connection.send(b"%x\r\n%b\r\n0\r\n\r\n" % (size, body))
                return connection.getresponse().status
        if how == "length":
            return proxy.send(body=body).status
        return proxy.send(body=CODECS[how](body), headers={"content-encoding": how}).status

    assert [send(size) for size in (999, 1000, 1001)] == [200, 200, 413]
    assert (len(proxy.upstream.seen), proxy.count("requests_total", status="413")) == (2, 1)


def test_413_comes_before_the_body_is_sent(proxy):
    with proxy.open(body=b"", headers={"content-length": 128 * 1024 * 1024 + 1}) as connection:
        response = connection.getresponse()
        assert response.status == 413
        assert b"134,217,728 bytes (max_body_bytes)" in response.read()


def test_expect_100_continue(proxy):
    with socket.create_connection(proxy.address, PATIENCE) as client:
        client.sendall(b"POST /x HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n")
        assert client.recv(4096).startswith(b"HTTP/1.1 100")
        client.sendall(b"{}")
        assert client.recv(4096).startswith(b"HTTP/1.1 200")
    assert "expect" not in proxy.upstream.seen[0].headers


def test_an_unreachable_upstream_gives_502_and_shows_no_key(start, api, tmp_path, capsys, caplog):
    caplog.set_level("DEBUG")
    with refusing_url() as url:
        proxy = start(upstream=url.replace("//", "//me:MARKED-login@"), capture="full")
        body = Dialogue(api).user("Hello").encode()
        response = proxy.send(f"{PATHS[api]}?key=MARKED-query", body, {"authorization": "Bearer MARKED-header"})
    assert (response.status, proxy.records()[0].status) == (502, 502)
    assert f"{url} is unreachable" in error_of(response)
    assert (json.loads(response.body).get("type") == "error") == (api is Api.MESSAGES)
    log = capsys.readouterr().err
    assert "is unreachable" in log
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"MARKED" not in b"".join([response.body, (log + caplog.text).encode(), proxy.get("/metrics").body, *stored])


def test_a_read_timeout_gives_504(start):
    proxy = start(read_timeout=0.05)
    proxy.upstream.answer = lambda peer: peer.wait_for_close()
    response = proxy.send()
    assert (response.status, "timed out" in error_of(response)) == (504, True)


@pytest.mark.parametrize("junk", [b"", b"not http\r\n\r\n", b"HTTP/1.1 999 X\r\ncontent-length: 0\r\n\r\n"])
def test_no_answer_gives_502_and_no_retry(proxy, junk):
    proxy.get("/v1/models")
    proxy.upstream.answer = lambda peer: (peer.wfile.write(junk), "die")[1]
    response = proxy.get("/v1/models?key=MARKED")
    assert (response.status, len(proxy.upstream.seen), b"MARKED" in response.body) == (502, 2, False)


def test_a_client_that_sends_all_of_a_large_body_still_gets_its_413(start):
    assert start(max_body_bytes=1000).send(body=b" " * 20_000_000).status == 413
