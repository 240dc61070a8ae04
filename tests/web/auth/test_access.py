import pytest

BEARER = {"authorization": "Bearer s3cret"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        *(({"host": host}, 200) for host in ("localhost:8417", "LOCALHOST", "[::1]:8417", "127.0.0.2")),
        *(({"host": host}, 403) for host in ("a.test", "localhost.a.test", "127.0.0.1.a.test", "a@localhost", "")),
        ({"origin": "http://127.0.0.1:8417"}, 200),
        *(({"origin": origin}, 403) for origin in ("http://a.test", "null", "http://127.0.0.1:3000")),
        ({"x-forwarded-for": "192.0.2.1"}, 403),
    ],
)
def test_on_loopback(get, headers, status):
    assert get("/conversations", headers).status_code == status


@pytest.mark.parametrize("path", ["/conversations", "/conversations/c1", "/turns/t1"])
@pytest.mark.parametrize("where", [{"host": "0.0.0.0"}, {"peer": "192.0.2.1"}])
def test_elsewhere_the_token_is_needed(get, path, where):
    assert "--admin-token" in get(path, BEARER, **where).json()["error"]["message"]
    assert get(path, {"authorization": "Bearer "}, admin_token="", **where).status_code == 403
    for wrong in (b"", b"Bearer s3cre", b"Bearer s3cret1", b"Basic s3cret", b"Bearer \xff"):
        assert get(path, {"authorization": wrong}, admin_token="s3cret", **where).status_code == 401
    assert get(path, BEARER, admin_token="s3cret", **where).status_code == get(path).status_code


def test_the_token_opens_another_host_name(get):
    assert get("/conversations", {"host": "a.test", **BEARER}, admin_token="s3cret").status_code == 200
