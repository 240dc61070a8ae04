"""Decides who may read conversations."""

import hmac
import re
from ipaddress import ip_address
from typing import NamedTuple

from fastapi import Request, Response

from rotgauge.settings import Settings
from rotgauge.web.responses import error_response

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::\d{1,5})?")
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Denial(NamedTuple):
    status: int
    message: str
    headers: dict[str, str] | None = None


def refusal(request: Request, settings: Settings) -> Response | None:
    """A denial as the API gives it."""
    denied = denial(request, settings)
    return None if denied is None else error_response(*denied)


def denial(request: Request, settings: Settings) -> Denial | None:
    """Why a request may not use the private routes, or None if it may."""
    token = settings.admin_token.get_secret_value() if settings.admin_token else ""
    if token and _bears(request, token):
        return None
    if _is_local(request, settings):
        return _refuse_other_sites(request)
    if not token:
        return Denial(403, "This route is closed beyond loopback. Start rotgauge with --admin-token to open it.")
    message = "This route needs the admin token, as `Authorization: Bearer TOKEN`."
    return Denial(401, message, {"www-authenticate": 'Bearer realm="rotgauge"'})


def _bears(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    # Starlette reads a header's bytes as Latin-1.
    same = hmac.compare_digest(given.strip().encode("latin-1"), token.encode("utf-8", "surrogateescape"))
    return same and scheme.lower() == "bearer"


def _is_local(request: Request, settings: Settings) -> bool:
    """A reverse proxy on this machine connects from loopback too, so a forwarded request is not local."""
    peer_is_local = request.client is None or _is_loopback(request.client.host)
    return _is_loopback(settings.host) and peer_is_local and not any(name in request.headers for name in _FORWARDED)


def _refuse_other_sites(request: Request) -> Denial | None:
    """A web page can reach loopback through the user's browser: by its own origin, or by a name that it rebinds."""
    host = request.headers.get("host", "").lower()
    named = _HOST.fullmatch(host)
    if named is None or not _is_loopback(named[1] or named[2]):
        return Denial(403, "The Host header must be localhost or a loopback address, or send the admin token.")
    if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        return Denial(403, "The Origin header names another site, whose pages may not read this route.")
    return None


def _is_loopback(host: str) -> bool:
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
