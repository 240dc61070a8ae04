import pytest

from rotgauge.web.auth.rate_limit import MAX_PEERS, MAX_WRONG, WINDOW_SECONDS, RateLimiter, TooManyGuessesError
from tests.proxy.harness import proxied
from tests.web.auth.test_login import API, TOKEN, log_in, send


def test_the_limit_holds_for_one_address_until_its_minute_ends():
    guesses = RateLimiter()
    assert not any(guesses.is_right(b"%d" % n, b"right", "a", n) for n in range(MAX_WRONG))
    with pytest.raises(TooManyGuessesError, match="in 40 s"):
        guesses.is_right(b"right", b"right", "a", 20)
    assert guesses.is_right(b"right", b"right", "b", 20)
    assert guesses.is_right(b"right", b"right", "a", WINDOW_SECONDS)


def test_one_stale_token_locks_nobody_out():
    guesses = RateLimiter()
    assert not any(guesses.is_right(b"old", b"right", "a", 0) for _ in range(3 * MAX_WRONG))
    assert guesses.is_right(b"right", b"right", "a", 0)


def test_the_addresses_are_bounded():
    guesses = RateLimiter()
    for n in range(MAX_PEERS + 5):
        guesses.is_right(b"wrong", b"right", str(n), 0)
    assert len(guesses._peers) == MAX_PEERS


def test_the_form_and_the_header_share_the_limit_and_a_session_goes_on(tmp_path):
    with proxied(tmp_path, admin_token=TOKEN) as proxy:
        cookie = log_in(proxy).headers["set-cookie"].partition(";")[0]
        for n in range(MAX_WRONG // 2):
            assert log_in(proxy, f"form {n}").status == 401
            assert send(proxy, "GET", API, authorization=f"Bearer {n}").status == 401
        bearer = f"Bearer {TOKEN}".encode()
        for refused in (log_in(proxy), *(send(proxy, "GET", path, authorization=bearer) for path in (API, "/"))):
            assert (refused.status, 0 < int(refused.headers["retry-after"]) <= WINDOW_SECONDS) == (429, True)
        assert send(proxy, "GET", API, cookie=cookie).status == 200
