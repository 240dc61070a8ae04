"""Builds the API's JSON responses and errors."""

from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from starlette.responses import Response

from rotgauge.privacy import printable

_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, {**_HEADERS, **(headers or {})}, "application/json")


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    error = {"type": HTTPStatus(status).name.lower(), "message": printable(message)}
    return json_response({"error": error}, status, headers)
