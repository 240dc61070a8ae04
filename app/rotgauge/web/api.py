"""The private JSON API. Its routes are plain functions, so their reads run off the event loop.

While a list is paged, a conversation that gets a new turn moves towards the first page.
"""

import time
from collections.abc import Callable
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from rotgauge.diagnosis import curves_of
from rotgauge.diagnosis.compare import SelectionError
from rotgauge.diagnosis.rule_summaries import rules_by_agent
from rotgauge.settings import Settings
from rotgauge.store import BadCursorError, Order, Store, StoreError
from rotgauge.web import holdout
from rotgauge.web.auth.access import refusal
from rotgauge.web.compare import compare_stored
from rotgauge.web.diagnoses import diagnosis_of
from rotgauge.web.parameters import FILTERS, ParameterError, filter_of
from rotgauge.web.responses import error_response, json_response

PREFIX = "/rotgauge/api"
DEFAULT_LIMIT = 50
MAX_LIMIT = 500
PATIENCE_SECONDS = 2.0
_LIST_PARAMETERS = (*FILTERS, "order", "limit", "next")
METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]

T = TypeVar("T")
Handler = Callable[[Store, Request], Response]


def api_router(store: Store, settings: Settings) -> APIRouter:
    router = APIRouter()

    def add(path: str, read: Handler, delete: Handler | None = None) -> None:
        handlers = {"GET": read, "HEAD": read} | ({"DELETE": delete} if delete else {})

        def endpoint(request: Request) -> Response:
            if (refused := refusal(request, settings)) is not None:
                return refused
            if request.method not in handlers and read is not _unknown:
                message = f"This route takes GET{' or DELETE' if delete else ''}, not {request.method}."
                return error_response(405, message, {"allow": ", ".join(handlers)})
            try:
                return handlers.get(request.method, read)(store, request)
            except (BadCursorError, ParameterError) as error:
                return error_response(400, str(error))
            except StoreError as error:
                return error_response(503, str(error))

        router.add_api_route(PREFIX + path, endpoint, methods=METHODS, include_in_schema=False)

    add("/conversations", _conversations)
    add("/conversations/{id}", _conversation, _delete)
    add("/turns/{id}", _turn)
    add("/adherence", _adherence)
    add("/rules", _rules)
    add("/holdout", _holdout)
    add("/compare", _compare)
    add("/prompt-versions", _prompt_versions)
    # Left unclaimed, a mistyped path would be relayed to the upstream with the admin token.
    add("/{rest:path}", _unknown)
    add("", _unknown)
    return router


def _conversations(store: Store, request: Request) -> Response:
    query = request.query_params
    if (refused := _stray_parameter(request, _LIST_PARAMETERS)) is not None:
        return refused
    limit, order = query.get("limit", str(DEFAULT_LIMIT)), query.get("order", Order.RECENT)
    if not (limit.isdecimal() and len(limit) < 10 and 1 <= int(limit) <= MAX_LIMIT):
        return error_response(400, f"`limit` must be a whole number from 1 to {MAX_LIMIT}, not {limit[:100]!r}.")
    if order not in list(Order):
        return error_response(400, f"`order` must be {' or '.join(Order)}, not {order[:100]!r}.")
    return json_response(store.search(filter_of(query), Order(order), int(limit), query.get("next") or None))


def _conversation(store: Store, request: Request) -> Response:
    found = when_stored(store.conversation, request.path_params["id"])
    if found is None:
        return _no_conversation(request)
    summary, turns = found
    diagnosis = diagnosis_of(store, summary, store.history(summary))
    return json_response({**asdict(summary), "diagnosis": diagnosis, "turns": turns})


def _delete(store: Store, request: Request) -> Response:
    if request.query_params:
        return error_response(400, "DELETE takes no parameters: it deletes the whole conversation.")
    if when_stored(store.delete, request.path_params["id"]) is None:
        return _no_conversation(request)
    return Response(status_code=204)


def _no_conversation(request: Request) -> Response:
    return error_response(404, f"No conversation has the id {request.path_params['id'][:100]!r}.")


def _turn(store: Store, request: Request) -> Response:
    record = when_stored(store.turn, request.path_params["id"])
    if record is None:
        wanted = request.path_params["id"][:100]
        return error_response(404, f"No turn has the id {wanted!r}. A turn is stored when its reply has ended.")
    return json_response(record)


def _adherence(store: Store, request: Request) -> Response:
    if (refused := _stray_parameter(request, ("agent",))) is not None:
        return refused
    return json_response({"items": curves_of(store.ruled_turns(request.query_params.get("agent") or None))})


def _rules(store: Store, request: Request) -> Response:
    if (refused := _stray_parameter(request, ("agent",))) is not None:
        return refused
    return json_response({"items": rules_by_agent(store.latest_turns(request.query_params.get("agent") or None))})


def _holdout(store: Store, request: Request) -> Response:
    if (refused := _stray_parameter(request, ("agent", "model"))) is not None:
        return refused
    query = request.query_params
    return json_response({"items": holdout.compare(store.trials(agent=query.get("agent"), model=query.get("model")))})


def _compare(store: Store, request: Request) -> Response:
    names = ("before", "after", "agent")
    if (refused := _stray_parameter(request, names)) is not None:
        return refused
    try:
        return json_response(compare_stored(store, *(request.query_params.get(name) or None for name in names)))
    except SelectionError as error:
        return error_response(400, str(error))


def _prompt_versions(store: Store, request: Request) -> Response:
    if (refused := _stray_parameter(request, ("agent",))) is not None:
        return refused
    return json_response({"items": store.versions(request.query_params.get("agent") or None)})


def _stray_parameter(request: Request, known: tuple[str, ...]) -> Response | None:
    for name in request.query_params:
        if name not in known:
            return error_response(400, f"Unknown parameter {name[:100]!r}. Use {', '.join(known)}.")
    return None


def when_stored(read: Callable[[str], T | None], wanted: str) -> T | None:
    """Calls `read` until it finds the id, for up to two seconds.

    A client gets the ids in its response headers a moment before the turn is stored.
    """
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.005
    while (found := read(wanted)) is None and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(2 * pause, 0.1)
    return found


def _unknown(store: Store, request: Request) -> Response:
    routes = (
        "/conversations, /conversations/ID, /turns/ID, /rules, /compare, /prompt-versions, "
        "/adherence, /holdout, /handles/HANDLE and /truncations"
    )
    return error_response(404, f"No such route. Under {PREFIX} are {routes}.")
