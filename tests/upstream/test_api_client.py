import logging
from contextlib import closing

import pytest

from rotgauge.upstream import Target
from rotgauge.upstream.api_client import AnswerTooLongError, ApiClient, RequestError
from tests.proxy.harness import CHAT, PATIENCE, RawUpstream, refusing_url


def post(url, headers=None, max_bytes=10_000, read_timeout=PATIENCE, **options):
    with closing(ApiClient(Target.parse(url), PATIENCE, read_timeout)) as client:
        return client.post(CHAT, headers or {}, b"{}", max_bytes, **options)


def test_a_redirect_is_not_followed():
    with RawUpstream() as upstream:
        upstream.answer = lambda peer: peer.whole(b"", 307, ("location", f"{upstream.url}/elsewhere"))
        assert post(upstream.url).status == 307
    assert [seen.target for seen in upstream.seen] == [CHAT]


def test_no_secret_is_logged_at_any_level(caplog):
    caplog.set_level(logging.DEBUG)
    with RawUpstream() as upstream:
        post(f"{upstream.url}/hunter1?key=hunter2", {"x-api-key": "hunter3"})
    assert upstream.seen[0].target == "/hunter1/chat/completions?key=hunter2"
    assert caplog.records
    assert "hunter" not in caplog.text


def test_a_key_that_cannot_be_a_header_is_not_quoted():
    with RawUpstream() as upstream, pytest.raises(RequestError) as caught:
        post(upstream.url, {"x-api-key": "hunter\n2"})
    assert "hunter" not in str(caught.value)


def test_a_login_in_the_url_yields_to_the_callers_own():
    with RawUpstream() as upstream:
        url = upstream.url.replace("//", "//me:p%40ss@")
        post(url)
        post(url, {"authorization": "Bearer k"})
    assert [seen.headers.get_all("authorization") for seen in upstream.seen] == [["Basic bWU6cEBzcw=="], ["Bearer k"]]


def test_the_environments_proxy_is_used_with_its_login_unless_no_proxy_says_otherwise(monkeypatch):
    with RawUpstream() as corporate, RawUpstream() as upstream:
        monkeypatch.setenv("ALL_PROXY", corporate.url.replace("//", "//me:p%40ss@"))
        post(upstream.url)
        corporate.answer = lambda peer: peer.whole(b"", 403)
        with pytest.raises(RequestError, match="HTTPS_PROXY"):
            post(upstream.url.replace("http", "https"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        post(upstream.url)
    assert [(seen.method, seen.headers["proxy-authorization"]) for seen in corporate.seen + upstream.seen] == [
        ("POST", "Basic bWU6cEBzcw=="),
        ("CONNECT", "Basic bWU6cEBzcw=="),
        ("POST", None),
    ]


def test_ssl_cert_file_names_the_trusted_authority(monkeypatch, self_signed):
    tls, certificate = self_signed
    with RawUpstream(tls) as upstream:
        with pytest.raises(RequestError, match="not trusted"):
            post(upstream.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert post(upstream.url).status == 200


def test_each_failure_is_named():
    with refusing_url() as url, pytest.raises(RequestError, match=f"{url} is unreachable"):
        post(url)
    with RawUpstream() as upstream:
        upstream.answer = lambda peer: peer.stream(b"half") or "die"
        with pytest.raises(RequestError, match="no whole HTTP answer"):
            post(upstream.url)
        upstream.answer = lambda peer: peer.wait_for_close()
        with pytest.raises(RequestError, match="timed out"):
            post(upstream.url, read_timeout=0.01)


def test_an_answer_is_limited_in_size_and_in_time():
    with RawUpstream() as upstream:
        upstream.answer = lambda peer: peer.whole(b"12345")
        assert post(upstream.url, max_bytes=5).body == b"12345"
        with pytest.raises(AnswerTooLongError):
            post(upstream.url, max_bytes=4)
        with pytest.raises(RequestError, match="timed out"):
            post(upstream.url, max_seconds=-1)
