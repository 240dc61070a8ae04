"""Builds HTML responses, with their security headers."""

from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from rotgauge.privacy import printable
from rotgauge.web import pages

LINKS = pages.Links()
HEADERS = {
    "content-security-policy": pages.POLICY,
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def links_of(request: Request) -> pages.Links:
    """The links of a private page, which has a way to log out if the request came with a login."""
    return pages.Links(logged_in=request.state.logged_in)


def base_url(request: Request) -> str:
    """The proxy's address as the browser reached it, which a reverse proxy gives in its headers."""
    scheme, host = (
        request.headers.get(f"x-forwarded-{part}", "").partition(",")[0].strip() for part in ("proto", "host")
    )
    return f"{'https' if scheme.lower() == 'https' else request.url.scheme}://{host or request.url.netloc}"


def page_response(html: str, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return HTMLResponse(html, status, {**HEADERS, **(headers or {})})


def problem_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return page_response(pages.problem_page(status, printable(message), LINKS), status, headers)
