"""The routes that list, add and remove mutes: as JSON under the API, and as a page with forms."""

import json
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from rotgauge.model.mutes import Mute
from rotgauge.settings import Settings
from rotgauge.settings.errors import dotted, explain
from rotgauge.settings.mutes import MuteSettings
from rotgauge.store import Store, StoreError
from rotgauge.text import unicode
from rotgauge.web.api import METHODS, PREFIX
from rotgauge.web.auth.access import denial
from rotgauge.web.auth.login import ask_for_token
from rotgauge.web.bodies import read_body
from rotgauge.web.html import HEADERS, LINKS, page_response, problem_response
from rotgauge.web.pages.environment import render
from rotgauge.web.responses import error_response, json_response

PAGE = "/rotgauge/mutes"
MOST_MUTES = 500
"""Every turn is compared with each."""
MAX_BODY_BYTES = 32 * 1024

_Handler = Callable[[Request, bytes], Response]


class _RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def mutes_router(store: Store, settings: Settings) -> APIRouter:
    router, routes = APIRouter(include_in_schema=False), _Routes(store, settings)

    def add(path: str, **handlers: _Handler) -> None:
        is_page = path.startswith(PAGE)
        refuse = problem_response if is_page else error_response

        async def endpoint(request: Request) -> Response:
            if (denied := denial(request, settings)) is not None:
                return ask_for_token(request) if is_page and denied.status == 401 else refuse(*denied)
            if request.method not in handlers:
                allowed = ", ".join(handlers)
                return refuse(405, f"This route takes {allowed}, not {request.method}.", {"allow": allowed})
            if (body := await read_body(request, MAX_BODY_BYTES)) is None:
                return refuse(413, f"The body is over {MAX_BODY_BYTES:,} bytes, or was cut off.")
            try:
                return await run_in_threadpool(handlers[request.method], request, body)
            except _RefusedError as error:
                return refuse(error.status, str(error))
            except StoreError as error:
                return refuse(503, str(error))

        router.add_api_route(path, endpoint, methods=METHODS)

    add(f"{PREFIX}/mutes", GET=routes.listing, HEAD=routes.listing, POST=routes.create)
    add(f"{PREFIX}/mutes/{{id}}", DELETE=routes.delete)
    add(PAGE, GET=routes.page, HEAD=routes.page, POST=routes.submit)
    return router


class _Routes:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._configured = [table.as_mute() for table in settings.mute]

    def listing(self, request: Request, body: bytes) -> Response:
        return json_response({"items": self._all()})

    def create(self, request: Request, body: bytes) -> Response:
        try:
            fields = json.loads(body)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise _RefusedError(400, 'The body must be one JSON object, as {"code": "over-budget", "reason": "…"}.')
        return json_response(self._add(fields), 201)

    def delete(self, request: Request, body: bytes) -> Response:
        self._remove(request.path_params["id"])
        return Response(status_code=204)

    def page(self, request: Request, body: bytes) -> Response:
        return page_response(render("mutes.html", LINKS, section="mutes", mutes=self._all(), now=time.time()))

    def submit(self, request: Request, body: bytes) -> Response:
        """Takes both forms. An empty field counts as not given."""
        fields = {name: value for name, value in parse_qsl(unicode.decode(body)) if value.strip()}
        if "undo" in fields:
            self._remove(fields["undo"])
        else:
            self._add(fields)
        return Response(status_code=303, headers={**HEADERS, "location": PAGE})

    def _all(self) -> list[Mute]:
        return [*self._store.mutes(), *self._configured]

    def _add(self, fields: dict[str, Any]) -> Mute:
        try:
            mute = MuteSettings.model_validate(fields).as_mute()
        except ValidationError as invalid:
            error = invalid.errors()[0]
            error["loc"] = ("mute", *error["loc"])
            raise _RefusedError(400, f"This cannot be muted: {explain(error, dotted)}") from None
        if mute.reason is None:
            raise _RefusedError(400, "Give a `reason`, so that others know why this is muted.")
        if mute.has_ended(time.time()):
            raise _RefusedError(400, "`until` has already passed.")
        if len(self._store.mutes()) >= MOST_MUTES:
            raise _RefusedError(409, f"There are already {MOST_MUTES} mutes. Undo one first.")
        return self._store.mute(mute)

    def _remove(self, mute_id: str) -> None:
        if not self._store.unmute(mute_id):
            raise _RefusedError(404, f"No mute has the id {mute_id[:100]!r}. It may have been undone already.")
