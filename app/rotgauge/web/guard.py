"""Decides who may read conversations."""

import hmac
import time
from typing import NamedTuple

from fastapi import Request, Response

from rotgauge.settings import Settings
from rotgauge.web import sessions
from rotgauge.web.origins import has_other_origin, is_loopback, names_loopback
from rotgauge.web.responses import error_response

_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Denial(NamedTuple):
    status: int
    message: str
    headers: dict[str, str] | None = None


CHALLENGE = {"www-authenticate": 'Bearer realm="rotgauge"'}
OTHER_SITE = Denial(403, "The Origin header names another site, whose pages may not use this route.")
CLOSED = Denial(403, "This route is closed beyond loopback. Start rotgauge with --admin-token to open it.")


def refusal(request: Request, settings: Settings) -> Response | None:
    """A denial as the API gives it."""
    denied = denial(request, settings)
    return None if denied is None else error_response(*denied)


def denial(request: Request, settings: Settings) -> Denial | None:
    """Why a request may not use the private routes, or None if it may."""
    token = token_of(settings)
    if token and _bears(request, token):
        return None
    local = _is_local(request, settings)
    # A browser adds the cookie, and reaches loopback, for whichever page asks.
    if (local and names_loopback(request.headers)) or has_session(request, token):
        return OTHER_SITE if has_other_origin(request.headers) else None
    if token:
        return Denial(401, "This route needs the admin token, as `Authorization: Bearer TOKEN`.", CHALLENGE)
    if local:
        return Denial(403, "The Host header must be localhost or a loopback address, unless --admin-token is set.")
    return CLOSED


def token_of(settings: Settings) -> bytes:
    """Empty if there is none."""
    return settings.admin_token.get_secret_value().encode("utf-8", "surrogateescape") if settings.admin_token else b""


def has_session(request: Request, token: bytes) -> bool:
    return bool(token) and sessions.is_logged_in(";".join(request.headers.getlist("cookie")), token, time.time())


def _bears(request: Request, token: bytes) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    # Starlette reads a header's bytes as Latin-1.
    return hmac.compare_digest(given.strip().encode("latin-1"), token) and scheme.lower() == "bearer"


def _is_local(request: Request, settings: Settings) -> bool:
    """A reverse proxy on this machine connects from loopback too, so a forwarded request is not local."""
    peer_is_local = request.client is None or is_loopback(request.client.host)
    return is_loopback(settings.host) and peer_is_local and not any(name in request.headers for name in _FORWARDED)
