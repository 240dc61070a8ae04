"""The login cookie: an expiry time, signed with a key derived from the admin token so that any replica accepts it."""

import hashlib
import re
from functools import lru_cache

from itsdangerous import Signer

COOKIE = "rotgauge_session"
LIFETIME_SECONDS = 7 * 24 * 3600
_SESSION = re.compile(rf"(?:^|;)\s*{COOKIE}=(([0-9]{{1,12}})\.[\w-]+)", re.ASCII)


def issue(token: bytes, now: float) -> str:
    """The cookie's value for a login at `now`."""
    return _signer(token).sign(str(int(now) + LIFETIME_SECONDS)).decode()


def is_logged_in(cookies: str, token: bytes, now: float) -> bool:
    """Whether any session cookie is valid. Another server on this host can set one of the same name."""
    return any(now < int(expires) and _signer(token).validate(value) for value, expires in _SESSION.findall(cookies))


@lru_cache(maxsize=8)
def _signer(token: bytes) -> Signer:
    # A slow key derivation makes a stolen cookie a poor way to guess a short token.
    key = hashlib.pbkdf2_hmac("sha256", token, COOKIE.encode(), 100_000)
    # Not `TimestampSigner`, which refuses a cookie from a replica whose clock is ahead.
    return Signer(key, digest_method=hashlib.sha256)
