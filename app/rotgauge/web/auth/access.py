"""Decides who may read conversations."""

import time
from typing import NamedTuple

from fastapi import Request, Response

from rotgauge.settings import Settings
from rotgauge.text import unicode
from rotgauge.web.auth import cookie
from rotgauge.web.auth.origins import has_other_origin, is_loopback, names_loopback
from rotgauge.web.auth.rate_limit import RateLimiter, TooManyGuessesError
from rotgauge.web.responses import error_response

_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Denial(NamedTuple):
    """The status, message and headers with which a request is refused."""

    status: int
    message: str
    headers: dict[str, str] | None = None


CHALLENGE = {"www-authenticate": 'Bearer realm="rotgauge"'}
NEEDS_TOKEN = Denial(401, "This route needs the admin token, as `Authorization: Bearer TOKEN`.", CHALLENGE)
OTHER_SITE = Denial(403, "The Origin header names another site, whose pages may not use this route.")
CLOSED = Denial(403, "This route is closed beyond loopback. Start rotgauge with --admin-token to open it.")


def refusal(request: Request, settings: Settings) -> Response | None:
    """The JSON error for a request that may not use the private routes, or None if it may."""
    denied = denial(request, settings)
    return None if denied is None else error_response(*denied)


def denial(request: Request, settings: Settings) -> Denial | None:
    """Why a request may not use the private routes, or None if it may."""
    token = token_of(settings)
    local = _is_local(request, settings)
    # A browser adds the cookie, and reaches loopback, for whichever page asks.
    known = (local and names_loopback(request.headers)) or has_session(request, token)
    if known and not has_other_origin(request.headers):
        return None
    scheme, _, given = next((v for name, v in request.headers.raw if name == b"authorization"), b"").partition(b" ")
    denied = token_denial(request, given, token) if token and scheme.lower() == b"bearer" else NEEDS_TOKEN
    if denied is None:
        return None
    if known:
        return OTHER_SITE
    if token:
        return denied
    if local:
        return Denial(403, "The Host header must be localhost or a loopback address, unless --admin-token is set.")
    return CLOSED


def token_of(settings: Settings) -> bytes:
    """The admin token as bytes, or empty if none is set."""
    return unicode.unescape_exact(settings.admin_token.get_secret_value()) if settings.admin_token else b""


def has_session(request: Request, token: bytes) -> bool:
    return bool(token) and cookie.is_logged_in(";".join(request.headers.getlist("cookie")), token, time.time())


def token_denial(request: Request, given: bytes, token: bytes) -> Denial | None:
    """Checks a token under the rate limit, and returns None if it is right.

    `given` is Latin-1, as Starlette decodes headers.
    """
    guesses: RateLimiter = request.app.state.guesses
    peer = request.client.host if request.client else ""
    try:
        right = guesses.is_right(given.strip(), token, peer, time.monotonic())
    except TooManyGuessesError as error:
        return Denial(429, str(error), {"retry-after": str(error.seconds)})
    return None if right else NEEDS_TOKEN


def _is_local(request: Request, settings: Settings) -> bool:
    """A reverse proxy on this machine connects from loopback too, so a forwarded request is not local."""
    peer_is_local = request.client is None or is_loopback(request.client.host)
    return is_loopback(settings.host) and peer_is_local and not any(name in request.headers for name in _FORWARDED)
