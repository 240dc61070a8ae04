"""Builds HTML responses, with their security headers."""

from collections.abc import Mapping

from fastapi import Response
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


def page_response(html: str, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return HTMLResponse(html, status, {**HEADERS, **(headers or {})})


def problem_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return page_response(pages.problem_page(status, printable(message), LINKS), status, headers)
