"""The routes of the pages. They are plain functions, so FastAPI runs them off the event loop."""

import math
import time
from collections.abc import Callable, Collection

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from rotgauge.diagnosis.compare import SelectionError
from rotgauge.diagnosis.rule_summaries import rules_by_agent
from rotgauge.model.findings import Code, Severity
from rotgauge.model.layout import TurnDetail
from rotgauge.settings import Settings
from rotgauge.store import (
    COUNTED_CONVERSATIONS,
    COUNTED_MATCHES,
    LATEST_TURNS,
    TALLIED_TURNS,
    BadCursorError,
    Filter,
    Order,
    Store,
    StoreError,
    Summary,
)
from rotgauge.web import pages
from rotgauge.web.api import METHODS, when_stored
from rotgauge.web.auth.access import denial, has_session, token_of
from rotgauge.web.auth.login import ask_for_token, login_router
from rotgauge.web.compare import compare_stored, prompt_changes
from rotgauge.web.diagnoses import Diagnoses, diagnosis_of
from rotgauge.web.html import HEADERS, LINKS, base_url, links_of, page_response, problem_response
from rotgauge.web.parameters import FILTERS, ParameterError, filter_of

PAGE_SIZE = 25
AGENTS_SHOWN = 8
_CHOICES: dict[str, Collection[str]] = {"severity": list(Severity), "code": sorted(Code), "order": list(Order)}


class _PageError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def site_router(store: Store, settings: Settings) -> APIRouter:
    router, views = APIRouter(include_in_schema=False), _Views(store, settings)

    def add(path: str, view: Callable[[Request], str | Response], methods: tuple[str, ...] = ("GET", "HEAD")) -> None:
        def endpoint(request: Request) -> Response:
            if (denied := denial(request, settings)) is not None:
                return ask_for_token(request) if denied.status == 401 else problem_response(*denied)
            if request.method not in methods and view is not _unknown:
                return problem_response(
                    405, f"This page takes {methods[0]}, not {request.method}.", {"allow": ", ".join(methods)}
                )
            request.state.logged_in = has_session(request, token_of(settings))
            try:
                answer = view(request)
                return page_response(answer) if isinstance(answer, str) else answer
            except _PageError as error:
                return problem_response(error.status, str(error))
            except (BadCursorError, ParameterError) as error:
                return problem_response(400, str(error))
            except StoreError as error:
                return problem_response(503, str(error))

        router.add_api_route(path, endpoint, methods=METHODS)

    # Open to all: they hold no data, and the page that refuses needs them too.
    router.add_api_route("/rotgauge/static/{name}", _static, methods=["GET", "HEAD"])
    for path in ("/rotgauge", "/rotgauge/"):
        router.add_api_route(path, lambda: RedirectResponse(LINKS.overview()), methods=["GET", "HEAD"])
    router.include_router(login_router(settings))
    add("/", views.overview)
    add("/rotgauge/rules", views.rules)
    add("/rotgauge/adherence", views.adherence)
    add("/rotgauge/compare", views.compare)
    add("/rotgauge/conversations/{id:path}", views.conversation)
    add("/rotgauge/delete/{id:path}", views.delete, ("POST",))
    add("/rotgauge/turns/{id}", views.turn)
    add("/rotgauge/turns/{id}/{part}", views.raw)
    add("/rotgauge/{rest:path}", _unknown)
    return router


class _Views:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._capture = settings.capture
        self._diagnoses = Diagnoses(store)

    def overview(self, request: Request) -> str:
        start = time.monotonic()
        query = _query(request, *FILTERS, "model", "severity", "code", "order", "page", "next")
        wanted, page = filter_of(query), int(query.get("page", 1))
        first = (page - 1) * PAGE_SIZE
        order = Order(query.get("order", Order.WORST))
        listed = self._store.search(wanted, order, PAGE_SIZE, query.get("next"), first)
        is_whole = listed.next is None and page == 1 and "next" not in query
        matches = len(listed.items) if is_whole else self._store.matches(wanted)
        counts = self._store.counts()
        agents = [
            (agent, worst)
            for agent in pages.agents_of(counts)[:AGENTS_SHOWN]
            if (worst := self._worst(agent.name, agent.severity))
        ]
        view = pages.Overview(
            counts=counts,
            window=COUNTED_CONVERSATIONS,
            agents=agents,
            conversations=listed.items,
            diagnoses=self._diagnoses.of([*(worst for _, worst in agents), *listed.items], start),
            query=query,
            first=first,
            page=page,
            has_next=listed.next is not None,
            matches=matches,
            is_counted=matches <= COUNTED_MATCHES,
            pages=math.ceil(matches / PAGE_SIZE),
            base_url=base_url(request),
            capture=self._capture,
            now=time.time(),
        )
        return pages.overview_page(view, links_of(request))

    def _worst(self, agent: str, severity: Severity | None) -> Summary | None:
        """The most harmed of the agent's latest conversations at this severity. No index sorts all of them by harm."""
        latest = self._store.search(Filter(agent=agent, severity=severity), Order.RECENT, PAGE_SIZE).items
        return max(latest, key=lambda summary: summary.harmed_turns, default=None)

    def rules(self, request: Request) -> str:
        agent = _query(request, "agent").get("agent")
        names = self._store.agent_names()
        found = rules_by_agent(self._store.latest_turns(agent))
        return pages.rules_page(found, links_of(request), agent, names, LATEST_TURNS)

    def adherence(self, request: Request) -> str:
        agent = _query(request, "agent").get("agent")
        return pages.adherence_page(self._store.ruled_turns(agent), links_of(request), agent, TALLIED_TURNS)

    def compare(self, request: Request) -> str:
        query = _query(request, "before", "after", "agent")
        report = problem = None
        try:
            report = compare_stored(self._store, query.get("before"), query.get("after"), query.get("agent"))
        except SelectionError as error:
            problem = str(error)  # beside the form, where it can be put right
        versions = self._store.versions(query.get("agent"))
        return pages.compare_page(report, problem, query, versions, prompt_changes(versions), links_of(request))

    def conversation(self, request: Request) -> str:
        wanted = request.path_params["id"]
        if (summary := when_stored(self._store.summary, wanted)) is None:
            raise _PageError(404, f"No conversation has the id {wanted[:100]!r}.")
        if not (records := self._store.history(summary)):
            raise _PageError(404, "This release can read none of the conversation's turns. A newer one wrote them.")
        return pages.conversation_page(records, diagnosis_of(self._store, summary, records), links_of(request))

    def delete(self, request: Request) -> Response:
        if self._store.delete(wanted := request.path_params["id"]) is None:
            raise _PageError(404, f"No conversation has the id {wanted[:100]!r}.")
        return RedirectResponse(LINKS.overview(), 303, HEADERS)

    def turn(self, request: Request) -> str:
        start = request.query_params.get("from")
        if start and not (start.isdecimal() and len(start) < 10):
            raise _PageError(400, f"`from` must be a whole number, not {start[:100]!r}.")
        listing = pages.Listing(int(start) if start else None, request.query_params.get("order") == "largest")
        return pages.turn_page(self._detail(request), links_of(request), listing=listing)

    def raw(self, request: Request) -> Response:
        part = request.path_params["part"]
        if (text := pages.whole_text(self._detail(request), part)) is None:
            raise _PageError(404, f"This turn has no stored {part[:100]!r}. Text is kept with `--capture full`.")
        # It can be a web page, which a browser must not run on this origin.
        return Response(text, 200, {**HEADERS, "content-security-policy": "sandbox"}, "text/plain")

    def _detail(self, request: Request) -> TurnDetail:
        wanted = request.path_params["id"]
        if (detail := when_stored(self._store.turn_detail, wanted)) is None:
            raise _PageError(404, f"No turn has the id {wanted[:100]!r}. A turn is stored when its reply has ended.")
        return detail


def _query(request: Request, *known: str) -> dict[str, str]:
    """The known parameters that have a value. Others are ignored, since mail and chat programs add their own."""
    query = {name: value for name, value in request.query_params.items() if value and name in known}
    for name, value in query.items():
        if name == "page" and not (value.isdecimal() and len(value) < 8 and int(value) > 0):
            raise _PageError(400, f"`page` must be a whole number from 1, not {value[:100]!r}.")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise _PageError(400, f"`{name}` must be one of {', '.join(_CHOICES[name])}, not {value[:100]!r}.")
    return query


def _unknown(request: Request) -> str:
    raise _PageError(404, f"No page has the address {request.scope['path'][:100]!r}.")


def _static(name: str) -> Response:
    if (asset := pages.asset(name)) is None:
        return problem_response(404, f"No file has the name {name[:100]!r}.")
    return Response(asset.text, 200, {**HEADERS, "cache-control": "max-age=31536000, immutable"}, asset.media_type)
