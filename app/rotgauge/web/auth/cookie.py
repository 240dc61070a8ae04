"""The login cookie: its expiry, signed with a key from the admin token, so that every replica accepts it."""

import hashlib
import hmac
import re
from functools import lru_cache

COOKIE = "rotgauge_session"
LIFETIME_SECONDS = 7 * 24 * 3600
_SESSION = re.compile(rf"(?:^|;)\s*{COOKIE}=([0-9]{{1,12}})\.([0-9a-f]{{64}})")


def issue(token: bytes, now: float) -> str:
    expires = str(int(now) + LIFETIME_SECONDS)
    return f"{expires}.{_signature(token, expires)}"


def is_logged_in(cookies: str, token: bytes, now: float) -> bool:
    """Another server on this host can set a cookie of the same name, so each one is tried."""
    return any(
        now < int(expires) and hmac.compare_digest(signature, _signature(token, expires))
        for expires, signature in _SESSION.findall(cookies)
    )


def _signature(token: bytes, expires: str) -> str:
    return hmac.new(_key(token), expires.encode(), "sha256").hexdigest()


@lru_cache(maxsize=8)
def _key(token: bytes) -> bytes:
    """Slow, so that a stolen cookie is a poor way to guess a short token."""
    return hashlib.pbkdf2_hmac("sha256", token, COOKIE.encode(), 100_000)
