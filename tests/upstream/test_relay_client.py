import asyncio

import pytest

from rotgauge.settings import Settings
from rotgauge.upstream import Target
from rotgauge.upstream.relay_client import Client
from rotgauge.upstream.routes import url_of
from tests.proxy.harness import CHAT, RawUpstream, error_of, proxied, refusing_url


def test_ten_minutes_before_the_first_byte_is_no_time_out():
    async def call(upstream):
        loop, settings, target = asyncio.get_running_loop(), Settings(), Target.parse(upstream.url)
        client = Client([target], settings.connect_timeout, settings.read_timeout)

        async def let_an_hour_pass():
            clock = loop.time
            loop.time = lambda: clock() + 3600
            await asyncio.sleep(0.01)

        def answer(peer):
            asyncio.run_coroutine_threadsafe(let_an_hour_pass(), loop).result()
            peer.whole(b"late")

        upstream.answer = answer
        response = await client.send(target, "GET", "/", "", [], b"")
        body = await response.read()
        response.close()
        await client.close()
        return body

    with RawUpstream() as upstream:
        assert asyncio.run(call(upstream)) == b"late"


def test_the_environments_proxy_is_used_unless_no_proxy_says_otherwise(tmp_path, monkeypatch):
    with RawUpstream() as corporate:
        monkeypatch.setenv("HTTP_PROXY", corporate.url)
        with refusing_url() as url, proxied(tmp_path, upstream=url) as proxy:
            assert proxy.send().status == 200
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with proxied(tmp_path) as proxy:
            assert proxy.send().status == 200
    assert [seen.target for seen in corporate.seen + proxy.upstream.seen] == [url + CHAT, CHAT]


def test_https_proxy_is_asked_for_a_tunnel(tmp_path, monkeypatch):
    with RawUpstream() as corporate, refusing_url() as url:
        corporate.answer = lambda peer: peer.whole(b"", 403)
        monkeypatch.setenv("HTTPS_PROXY", corporate.url)
        with proxied(tmp_path, upstream=url.replace("http", "https")) as proxy:
            assert "HTTPS_PROXY" in error_of(proxy.send())
    assert [(seen.method, seen.target) for seen in corporate.seen] == [("CONNECT", url.removeprefix("http://"))]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_environments_proxy_gets_its_login(tmp_path, monkeypatch, scheme):
    with RawUpstream() as corporate, refusing_url() as url:
        corporate.answer = lambda peer: peer.whole(b"", 403)
        monkeypatch.setenv("ALL_PROXY", corporate.url.replace("//", "//me:p%40ss@"))
        with proxied(tmp_path, upstream=url.replace("http", scheme)) as proxy:
            proxy.send()
    assert [seen.headers.get_all("proxy-authorization") for seen in corporate.seen] == [["Basic bWU6cEBzcw=="]]


@pytest.mark.parametrize("password", ["hunter/2", "hunter#2", "hunter[2", "hunter℀2"])
def test_a_malformed_proxy_is_named_without_its_password(monkeypatch, password):
    monkeypatch.setenv("HTTP_PROXY", f"http://me:{password}@127.0.0.1:1")
    with pytest.raises(ValueError, match="in the environment is not a valid URL") as caught:
        Client([Target.parse("http://127.0.0.1:2")], 1, None)
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(("name", "why"), [("missing.pem", "cannot be read"), ("junk.pem", "holds no certificates")])
def test_a_bad_ssl_cert_file_is_named(tmp_path, monkeypatch, name, why):
    (tmp_path / "junk.pem").write_text("junk")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / name))
    with pytest.raises(ValueError, match=f"SSL_CERT_FILE names .*{name}, which {why}"):
        Client([Target.parse("https://127.0.0.1:2")], 1, None)


@pytest.mark.parametrize(
    ("base", "url"),
    [
        ("https://api.openai.com", "https://api.openai.com/v1/a%2Fb?q=%zz"),
        ("HTTPS://API.Example.com:443/V2", "https://api.example.com/V2/a%2Fb?q=%zz"),
        ("http://[::1]:8000/v1", "http://[::1]:8000/v1/a%2Fb?q=%zz"),
        ("http://bücher.example/v1?k=ż", "http://xn--bcher-kva.example/v1/a%2Fb?k=%C5%BC&q=%zz"),
    ],
)
def test_the_host_is_normalised_and_the_clients_part_is_not(base, url):
    assert str(url_of(Target.parse(base), "/v1/a%2Fb", "q=%zz")) == url


def test_a_base_path_is_escaped_once(tmp_path):
    with RawUpstream() as upstream, proxied(tmp_path, upstream=f"{upstream.url}/zespół/a%2Fb") as proxy:
        proxy.send()
    assert [seen.target for seen in upstream.seen] == ["/zesp%C3%B3%C5%82/a%2Fb/chat/completions"]


def test_a_login_in_the_url_yields_to_the_clients_own(tmp_path):
    with RawUpstream() as upstream, proxied(tmp_path, upstream=upstream.url.replace("//", "//me:p%40ss@")) as proxy:
        proxy.send()
        proxy.send(headers={"authorization": "Bearer k"})
    assert [seen.headers["authorization"] for seen in upstream.seen] == ["Basic bWU6cEBzcw==", "Bearer k"]


def test_ssl_cert_file_names_the_trusted_authority(tmp_path, monkeypatch, self_signed):
    tls, certificate = self_signed
    with proxied(tmp_path / "data", tls) as proxy:
        assert "not trusted" in error_of(proxy.send())
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with proxied(tmp_path / "data", tls) as proxy:
        assert proxy.send().status == 200
