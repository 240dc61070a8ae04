"""The route that returns a trimmed tool result. It needs no token, since a handle cannot be guessed."""

from fastapi import APIRouter, Request, Response

from rotgauge.model.originals import HANDLE, lines_of
from rotgauge.store import Store, StoreError
from rotgauge.web.responses import error_response

PATH = "/rotgauge/api/handles/{handle}"
# A result can be a web page, which a browser must not run on this origin.
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff", "content-security-policy": "sandbox"}


def handles_router(store: Store) -> APIRouter:
    def original(handle: str, request: Request) -> Response:
        if not HANDLE.fullmatch(handle):
            return error_response(404, "That is not a handle. A handle is rg_ and 32 hexadecimal digits.")
        if request.query_params.keys() - {"lines"}:
            return error_response(400, "The only parameter is lines, as ?lines=7-20.")
        try:
            found = store.original(handle)
            if found is None:
                return error_response(404, "No result has this handle. It lasts as long as its conversation is kept.")
            headers = _HEADERS | {"x-rotgauge-handle": handle}
            return Response(lines_of(found, request.query_params.get("lines")), 200, headers, "text/plain")
        except StoreError as error:
            return error_response(503, str(error))
        except ValueError as error:
            return error_response(400, f"lines: {error}.")

    router = APIRouter()
    router.add_api_route(PATH, original, methods=["GET", "HEAD"])
    return router
