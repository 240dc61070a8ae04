"""Trades the admin token for a cookie, since a browser cannot be told to send a bearer token."""

import re
import time
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response

from rotgauge.settings import Settings
from rotgauge.text import unicode
from rotgauge.web import pages
from rotgauge.web.auth import access, cookie
from rotgauge.web.auth.origins import has_other_origin
from rotgauge.web.bodies import read_body
from rotgauge.web.html import HEADERS, LINKS, page_response, problem_response

MAX_FORM_BYTES = 16 * 1024
_OWN_PAGE = re.compile(r"/(?:rotgauge/[\w/%~:@,=+-][\w./%~:@,=+-]*)?(?:\?[!-~]*)?", re.ASCII)
_NO_TOKEN = "There is no login, since rotgauge was started without `--admin-token`."


def login_router(settings: Settings) -> APIRouter:
    token = access.token_of(settings)

    def show(request: Request) -> Response:
        if not token:
            return problem_response(404, _NO_TOKEN)
        logged_in, is_open = access.has_session(request, token), access.denial(request, settings) is None
        return page_response(pages.login_page(LINKS, LINKS.overview(), logged_in=logged_in, is_open=is_open))

    async def log_in(request: Request) -> Response:
        if not token:
            return problem_response(404, _NO_TOKEN)
        if has_other_origin(request.headers):
            return problem_response(*access.OTHER_SITE)
        if (form := await _form(request)) is None:
            return problem_response(413, f"The form is over {MAX_FORM_BYTES:,} bytes.")
        destination = _destination(form.get("next", ""))
        denied = access.token_denial(request, unicode.unescape_exact(form.get("token", "")), token)
        if denied is access.NEEDS_TOKEN:
            return page_response(pages.login_page(LINKS, destination, wrong=True), 401, access.CHALLENGE)
        if denied is not None:
            return problem_response(*denied)
        return _with_cookie(request, destination, cookie.issue(token, time.time()), cookie.LIFETIME_SECONDS)

    def log_out(request: Request) -> Response:
        if has_other_origin(request.headers):
            return problem_response(*access.OTHER_SITE)
        return _with_cookie(request, LINKS.overview(), "", 0)

    router = APIRouter(include_in_schema=False)
    router.add_api_route("/rotgauge/login", show, methods=["GET", "HEAD"])
    router.add_api_route("/rotgauge/login", log_in, methods=["POST"])
    router.add_api_route("/rotgauge/logout", log_out, methods=["POST"])
    return router


def ask_for_token(request: Request) -> Response:
    """Shows the login form in place of a private page, to which it returns afterwards."""
    path, query = unicode.decode(request.scope["raw_path"]), unicode.decode(request.scope["query_string"])
    destination = _destination(f"{path}?{query}" if query else path)
    return page_response(pages.login_page(LINKS, destination), 401, access.CHALLENGE)


def _destination(wanted: str) -> str:
    """Where to go after login: the wanted page, unless it is on another site or would be relayed."""
    climbs = ".." in wanted.partition("?")[0].lower().replace("%2e", ".")
    return wanted if _OWN_PAGE.fullmatch(wanted) and not climbs else LINKS.overview()


async def _form(request: Request) -> dict[str, str] | None:
    """The fields of the posted form. None if it is too large, or was cut off."""
    if (body := await read_body(request, MAX_FORM_BYTES)) is None:
        return None
    return dict(parse_qsl(unicode.escape_exact(body), errors="surrogateescape"))


def _with_cookie(request: Request, destination: str, value: str, seconds: int) -> Response:
    response = Response(status_code=303, headers={**HEADERS, "location": destination})
    # TLS ends at a reverse proxy, so only the headers tell of it.
    secure = any(request.headers.get(name, "").startswith("https") for name in ("origin", "x-forwarded-proto"))
    # Lax, so that a link in an alert opens its page. No GET changes anything.
    response.set_cookie(cookie.COOKIE, value, seconds, secure=secure, httponly=True, samesite="lax")
    return response
