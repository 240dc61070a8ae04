"""`rotgauge.inspect` and `rotgauge.Inspector`: the engine, without the proxy."""

import json
import os
import threading
import warnings
from collections import deque
from collections.abc import Mapping
from typing import Any

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from rotgauge.engine import Engine
from rotgauge.importers import Exchange, Notice, records
from rotgauge.importers.importer import Document
from rotgauge.judge.client import Judge
from rotgauge.model.record import TurnRecord
from rotgauge.rules import faults_in
from rotgauge.settings import Settings
from rotgauge.settings.keywords import from_keywords

Json = dict[str, Any]

MAX_CONVERSATIONS = 1000
MAX_TURNS = 10_000


class Inspector:
    """Inspects requests one after another, and links them into conversations as the proxy does.

    The keywords are settings, such as `usable_budget="60k"`. `config` names a settings file to lay them over.
    Nothing is stored. Bad input raises `ValueError`, and leaves the inspector as it was.
    """

    def __init__(self, *, config: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        chosen = from_keywords(settings, config, faults_in)
        self._engine = Engine(without_remedies(chosen), judge=_judge(chosen))
        self._turns: LRUCache[str, deque[TurnRecord]] = LRUCache(MAX_CONVERSATIONS)
        self._latest: str | None = None
        self._lock = threading.Lock()

    def inspect(self, body: object, response: object = None, *, agent: str | None = None) -> Json:
        """The record of one turn.

        `body` is a request, a list of messages, or `{"request": …, "response": …}`: as objects, JSON text or bytes.
        `response` is a response body, an SDK's response object, or the text of an event stream.
        """
        (exchange,) = _exchanges(body, response, agent, unroll=False)
        return self._record(exchange)

    def unroll(self, body: object, response: object = None, *, agent: str | None = None) -> list[Json]:
        """Reads a request as a whole conversation: a record for each reply in it, and for a request left at its end."""
        return [self._record(exchange) for exchange in _exchanges(body, response, agent, unroll=True)]

    def diagnosis(self, conversation: str | None = None) -> Json:
        """The shape, onset and causes of the conversation with a record's `conversation` id; by default, the latest."""
        from rotgauge.diagnosis import diagnose

        with self._lock:
            turns = list(self._turns.get(conversation or self._latest or "", ()))
        if not turns:
            raise ValueError(
                f"No conversation has the id {conversation!r}." if conversation else "No turn has been inspected yet."
            )
        return _as_json(diagnose(turns))

    def _record(self, exchange: Exchange) -> Json:
        with self._lock:
            report = self._engine.inspect(exchange.call, exchange.answer)
            if report is None:
                raise ValueError(f"Cannot inspect the body: not a request of the {exchange.call.api} API.")
            self._latest = report.record.conversation
            self._turns.setdefault(self._latest, deque(maxlen=MAX_TURNS)).append(report.record)
        return _as_json(report.record)


def inspect(body: object, response: object = None, *, agent: str | None = None, **settings: Any) -> Json:
    """The record of one turn, seen alone. It takes what `Inspector` and its `inspect` take."""
    return Inspector(**settings).inspect(body, response, agent=agent)


def without_remedies(settings: Settings) -> Settings:
    """Turns every remedy off, since no request is sent that one could edit."""
    off = {"remedy": frozenset[str]()}
    agents = {name: table.model_copy(update=off) for name, table in settings.agents.items()}
    return settings.model_copy(update={**off, "agents": agents})


def _judge(settings: Settings) -> Judge | None:
    if not settings.has_judge:
        return None
    return Judge(settings, lambda message, _: warnings.warn(message, RuntimeWarning, stacklevel=1), wait=True)


def _exchanges(body: object, response: object, agent: str | None, unroll: bool) -> list[Exchange]:
    if agent is not None and not (isinstance(agent, str) and agent.strip()):
        raise ValueError(f"`agent` must be a name, not {agent!r}.")
    value = _parsed(body) if isinstance(body, str | bytes | bytearray) else _plain(body, "body")
    if response is not None:
        exchange = value if isinstance(value, dict) and "request" in value else {"request": value}
        value = exchange | {"response": _plain(response, "response")}
    notices: list[Notice] = []
    found = [one.with_body() for one in records.read(iter([Document(value, "")]), unroll, notices.append)]
    if notices:
        raise ValueError(f"Cannot inspect the body: {notices[0].cause}")
    return [replace(e, call=replace(e.call, source=None, agent=agent or e.call.agent)) for e in found]


def _parsed(text: str | bytes | bytearray) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg.removesuffix(' at')}"
        if error.msg == "Extra data":
            cause += ". Give an Inspector one request at a time"
    except UnicodeDecodeError:
        cause = "the bytes are not UTF-8, UTF-16 or UTF-32"
    except RecursionError:
        cause = "it is nested too deeply to read"
    raise ValueError(f"Cannot inspect the body: {cause}.")


def _plain(value: object, name: str) -> Any:
    """A copy in JSON's own types, as an SDK would send it."""
    try:
        return json.loads(json.dumps(value, default=_as_sent))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"Cannot inspect the {name}: {error}.") from None


def _as_sent(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, deque):
        return list(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8-sig")
    hint = ". Pass the file's content" if isinstance(value, os.PathLike) else ""
    raise TypeError(f"a value of type {type(value).__name__} is not JSON{hint}")


def _as_json(value: object) -> Json:
    plain: Json = msgspec.json.decode(msgspec.json.encode(value))
    return plain
