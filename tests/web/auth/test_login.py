from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import unquote, urlencode

import pytest

from rotgauge.web.auth import cookie as session
from rotgauge.web.auth import login
from tests.proxy.harness import PATIENCE, proxied

TOKEN = "a tökén&of=some+length"
REMOTE = {"host": "gauge.test", "x-forwarded-for": "192.0.2.1"}
API = "/rotgauge/api/conversations"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with proxied(tmp_path_factory.mktemp("data"), admin_token=TOKEN) as proxy:
        yield proxy


def send(proxy, method, path, body=b"", **headers):
    with closing(HTTPConnection(*proxy.address, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, REMOTE | {name.replace("_", "-"): v for name, v in headers.items()})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def log_in(proxy, token=TOKEN, to="/", **headers):
    return send(proxy, "POST", "/rotgauge/login", urlencode({"token": token, "next": to}).encode(), **headers)


@pytest.fixture(scope="module")
def cookie(proxy):
    return log_in(proxy).headers["set-cookie"].partition(";")[0]


def test_a_private_page_asks_for_the_token_and_then_opens(proxy):
    asked = send(proxy, "GET", "/rotgauge/adherence?agent=a")
    assert (asked.status, 'name="next" value="/rotgauge/adherence?agent=a"' in asked.text) == (401, True)
    answer = log_in(proxy, to="/rotgauge/adherence?agent=a")
    assert (answer.status, answer.headers["location"]) == (303, "/rotgauge/adherence?agent=a")
    cookie, *attributes = answer.headers["set-cookie"].split("; ")
    assert set(attributes) == {"HttpOnly", "Max-Age=604800", "Path=/", "SameSite=lax"}
    assert "some+length" not in unquote(cookie)
    assert [send(proxy, "GET", path, cookie=f"a=1; {cookie}").status for path in ("/", API)] == [200, 200]
    assert send(proxy, "GET", API, authorization=f"Bearer {TOKEN}".encode()).status == 200
    assert send(proxy, "GET", API, authorization=f"Bearer {cookie.partition('=')[2]}").status == 401


@pytest.mark.parametrize("token", ["", TOKEN[:-1], f"{TOKEN}x", b"\xff"])
def test_a_wrong_token_gets_no_cookie(proxy, token):
    answer = log_in(proxy, token)
    assert (answer.status, answer.headers["set-cookie"], "not the admin token" in answer.text) == (401, None, True)


def test_the_cookie_is_secure_behind_tls(proxy):
    assert "Secure" in log_in(proxy, origin="https://gauge.test").headers["set-cookie"]
    assert "Secure" in log_in(proxy, x_forwarded_proto="https").headers["set-cookie"]


@pytest.mark.parametrize(
    "to",
    ["//a.test", "/\\a.test", "https://a.test", "/v1/models", "/rotgauge/a/%2E./../v1", "/?a\r\nx: y", "/\t/a.test"],
)
def test_a_login_leads_only_to_our_own_pages(proxy, to):
    assert log_in(proxy, to=to).headers["location"] == "/"


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 200), ("another token", 401), (None, 403)])
def test_the_cookie_opens_every_replica_with_the_same_token(tmp_path, cookie, token, status):
    with proxied(tmp_path, admin_token=token) as replica:
        assert send(replica, "GET", API, cookie=cookie).status == status
        assert log_in(replica, "").status == (401 if token else 404)


def test_a_session_ends_and_cannot_be_prolonged():
    value = session.issue(b"token", 1000)
    end = 1000 + session.LIFETIME_SECONDS
    valid = [session.is_logged_in(f"{session.COOKIE}={value}", b"token", now) for now in (end - 1, end, end + 1)]
    assert valid == [True, False, False]
    assert not session.is_logged_in(f"{session.COOKIE}=9{value}", b"token", 1000)
    assert not session.is_logged_in(f"{session.COOKIE}={value}", b"another token", 1000)
    assert session.is_logged_in(f"{session.COOKIE}=9999.x; {session.COOKIE}={value}", b"token", 999)


@pytest.mark.parametrize("origin", ["http://a.test", "http://gauge.test:3000", "http://a.gauge.test", "null"])
def test_another_site_cannot_use_the_cookie_or_the_form(proxy, cookie, origin):
    tries = [("GET", API), ("DELETE", f"{API}/c"), ("POST", "/rotgauge/api/truncations"), ("POST", "/rotgauge/logout")]
    assert {send(proxy, *attempt, cookie=cookie, origin=origin).status for attempt in tries} == {403}
    assert log_in(proxy, origin=origin).status == 403


def test_a_reverse_proxy_may_rewrite_the_host(proxy):
    assert log_in(proxy, origin="https://outer.test", sec_fetch_site="same-origin").status == 303


def test_logging_out_removes_the_cookie(proxy, cookie):
    assert 'action="/rotgauge/logout"' in send(proxy, "GET", "/rotgauge/login", cookie=cookie).text
    assert "Max-Age=0" in send(proxy, "POST", "/rotgauge/logout", cookie=cookie).headers["set-cookie"]


@pytest.mark.parametrize(("extra", "status"), [(-1, 401), (0, 401), (1, 413)])
def test_the_form_has_a_limit(proxy, extra, status):
    assert send(proxy, "POST", "/rotgauge/login", b"a" * (login.MAX_FORM_BYTES + extra)).status == status


def test_neither_the_form_nor_the_cookie_is_relayed(proxy, cookie):
    for method in ("PUT", "OPTIONS"):
        send(proxy, method, "/rotgauge/login", b"token=x")
    assert proxy.upstream.seen == []
    for sent in (cookie, f"{cookie}; a=1", f"a=1;{cookie}; b=2", "my_rotgauge_session=1"):
        send(proxy, "GET", "/v1/models", cookie=sent)
    assert [seen.headers["cookie"] for seen in proxy.upstream.seen] == [
        None,
        "a=1",
        "a=1; b=2",
        "my_rotgauge_session=1",
    ]
