"""The queries behind the API and the pages. Records are returned as stored, so any release's can be served."""

import base64
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct
from sqlalchemy import ColumnElement, Connection, case, exists, func, select, tuple_

from rotgauge.model.diagnosis import TurnVerdicts
from rotgauge.model.findings import Severity
from rotgauge.model.record import Group, TurnRecord
from rotgauge.store import codec, records
from rotgauge.store.errors import BadCursorError
from rotgauge.store.schema import bodies, conversations, findings, segments, turns

PEER_TURNS = 500
TRIAL_TURNS = 50_000
SIZED_TURNS = 50_000
LATEST_TURNS = 2000
COUNTED_MATCHES = 10_000
_MOST_SEARCH_WORDS = 10


class Order(StrEnum):
    """How the list of conversations is sorted."""

    RECENT = "recent"
    WORST = "worst"


class Onset(Struct, frozen=True):
    """A finding's code in a conversation, with its worst severity and the turn since which it had that."""

    code: str
    severity: Severity | None
    since: int


class Summary(Struct, frozen=True, kw_only=True):
    """A conversation as `/rotgauge/api/conversations` lists it. It is public JSON: never rename a field."""

    id: str
    agent: str
    model: str
    protocol: str
    started: float
    updated: float
    turn_count: int
    last_turn: str
    tokens: int
    peak_tokens: int
    usable: int
    severity: Severity | None
    findings: list[Onset]
    title: str | None = None
    client_id: str | None = None
    sent_tokens: int | None = None
    harmed_turns: int = 0


class Page(Struct, frozen=True):
    """One page of conversations, with the cursor for the next."""

    items: list[Summary]
    next: str | None


class Filter(Struct, frozen=True, kw_only=True):
    """Which conversations to list. None matches all."""

    agent: str | None = None
    model: str | None = None
    severity: Severity | None = None
    """This or worse."""
    code: str | None = None
    q: str | None = None
    """Words that must all occur in its title, its id, its client's id, or its agent's or model's name."""
    since: float | None = None
    """It had a turn at this time or later."""
    until: float | None = None
    """It began before this time."""
    prompt_version: str | None = None
    """One of its turns had it."""


class _Position(NamedTuple):
    """What a cursor holds: the sort key of the last conversation that was listed."""

    order: Order
    severity: int
    updated: float
    id: str
    harmed_turns: int = 0


def page(connection: Connection, wanted: Filter, order: Order, limit: int, cursor: str | None, skip: int = 0) -> Page:
    table = conversations.c
    key = [table.updated, table.id]
    if order is Order.WORST:
        key = [table.severity, table.harmed_turns, *key]
    conditions = _conditions(wanted)
    if cursor is not None:
        conditions.append(tuple_(*key) < _position(cursor, order))
    items = _summaries(connection, conditions, [column.desc() for column in key], limit + 1, skip)
    if len(items) <= limit:
        return Page(items, None)
    last = items[limit - 1]
    position = _Position(order, codec.SEVERITIES.index(last.severity), last.updated, last.id, last.harmed_turns)
    return Page(items[:limit], base64.urlsafe_b64encode(msgspec.msgpack.encode(position)).decode().rstrip("="))


def matches(connection: Connection, wanted: Filter) -> int:
    """How many conversations match, counted up to one more than `COUNTED_MATCHES`."""
    found = select(conversations.c.id).where(conversations.c.turns > 0, *_conditions(wanted))
    return connection.scalar(select(func.count()).select_from(found.limit(COUNTED_MATCHES + 1).subquery())) or 0


def _conditions(wanted: Filter) -> list[ColumnElement[bool]]:
    table = conversations.c
    names = ((table.agent, wanted.agent), (table.model, wanted.model))
    conditions = [column == codec.name(name) for column, name in names if name is not None]
    if wanted.severity is not None:
        conditions.append(table.severity >= codec.SEVERITIES.index(wanted.severity))
    if wanted.since is not None:
        conditions.append(table.updated >= wanted.since)
    if wanted.until is not None:
        conditions.append(table.started < wanted.until)
    if wanted.prompt_version is not None:
        has_it = segments.c.prompt_version == codec.name(wanted.prompt_version)
        conditions.append(exists().where(segments.c.conversation == table.id, has_it))
    for word in (wanted.q or "").split()[:_MOST_SEARCH_WORDS]:
        conditions.append(table.search.contains(codec.name(word).casefold(), autoescape=True))
    if wanted.code is not None:
        code = codec.name(wanted.code)
        conditions.append(exists().where(findings.c.conversation == table.id, findings.c.code == code))
    return conditions


def conversation(connection: Connection, conversation_id: str) -> tuple[Summary, list[Raw]] | None:
    """Its summary, and the latest attempt at each of its turns."""
    found = summary(connection, conversation_id)
    if found is None:
        return None
    attempts = (
        records.stored(turns.c.number)
        .where(turns.c.conversation == found.id)
        .order_by(turns.c.number, turns.c.time, turns.c.seq)
    )
    latest = {row.number: row for row in connection.execute(attempts)}
    return found, [records.as_json(row.record, row.untested) for row in latest.values()]


def summary(connection: Connection, conversation_id: str) -> Summary | None:
    return next(iter(_summaries(connection, [conversations.c.id == codec.name(conversation_id)], [], 1)), None)


def history(connection: Connection, summary: Summary) -> list[TurnRecord]:
    """Every attempt at each of a conversation's turns."""
    return _records(connection, [summary.id])


def peers(connection: Connection, summary: Summary) -> list[TurnRecord]:
    """The turns of the conversations of the same agent and model that are nearest to it in time."""
    table = conversations.c
    alike = select(table.id, table.turns, table.updated).where(
        table.agent == summary.agent, table.model == summary.model, table.id != summary.id
    )
    before = alike.where(table.updated <= summary.updated).order_by(table.updated.desc())
    after = alike.where(table.updated > summary.updated).order_by(table.updated)
    rows = [row for side in (before, after) for row in connection.execute(side.limit(PEER_TURNS // 2))]
    chosen, room = [], PEER_TURNS
    for row in sorted(rows, key=lambda row: abs(row.updated - summary.updated)):
        if row.turns <= room:
            chosen.append(row.id)
            room -= row.turns
    return _records(connection, chosen)


def is_among_latest(agent: str | None, count: int) -> ColumnElement[bool]:
    """Chooses the latest turns of one agent or of all, from the indexes alone, so that no other row is read."""
    table = turns.c
    if agent is None:
        return table.seq > select(func.max(table.seq) - count).correlate(None).scalar_subquery()
    own = select(conversations.c.id).where(conversations.c.agent == codec.name(agent))
    own = own.order_by(conversations.c.updated.desc()).limit(count)
    newest = select(table.seq).where(table.conversation.in_(own)).order_by(table.seq.desc())
    return table.seq.in_(newest.limit(count).correlate(None))


def latest_turns(connection: Connection, agent: str | None) -> list[TurnRecord]:
    statement = records.stored().where(is_among_latest(agent, LATEST_TURNS)).order_by(turns.c.seq)
    return records.decoded(connection, statement)


def trials(connection: Connection, agent: str | None, model: str | None) -> list[TurnVerdicts]:
    """Of the latest turns that tested a rule, those on either side of a holdout."""
    table = turns.c
    # A quotation mark inside a JSON string is escaped, so only the field itself can match.
    group = case(*((table.record.contains(f'"group":"{name}"'), name.value) for name in Group)).label("group")
    named = [column == codec.name(name) for column, name in ((table.agent, agent), (table.model, model)) if name]
    statement = (
        select(table.agent, table.model, table.conversation, group, table.tokens, table.rules_kept, table.rules_broken)
        .where(table.rules_kept + table.rules_broken > 0, *named)
        .order_by(table.seq.desc())
        .limit(TRIAL_TURNS)
    )
    return [
        TurnVerdicts(
            row.agent, row.model, row.conversation, Group(row.group), row.tokens, row.rules_kept, row.rules_broken
        )
        for row in connection.execute(statement)
        if row.group
    ]


def sizes(connection: Connection, model: str) -> list[int]:
    statement = select(turns.c.tokens).where(turns.c.model == codec.name(model)).order_by(turns.c.seq.desc())
    return list(connection.execute(statement.limit(SIZED_TURNS)).scalars())


def _records(connection: Connection, owners: list[str]) -> list[TurnRecord]:
    statement = (
        records.stored().where(turns.c.conversation.in_(owners)).order_by(turns.c.number, turns.c.time, turns.c.seq)
    )
    return records.decoded(connection, statement)


def turn(connection: Connection, turn_id: str) -> Raw | None:
    row = connection.execute(records.stored().where(turns.c.id == codec.name(turn_id))).first()
    return None if row is None else records.as_json(row.record, row.untested)


def turn_bodies(connection: Connection, turn_id: str) -> tuple[bytes | None, bytes | None]:
    statement = select(bodies.c.request, bodies.c.response).where(bodies.c.turn == codec.name(turn_id))
    request, response = connection.execute(statement).first() or (None, None)
    return codec.decompress(request), codec.decompress(response)


def _position(cursor: str, order: Order) -> tuple[object, ...]:
    try:
        packed = base64.urlsafe_b64decode(cursor + "==")
        made_for, severity, updated, last, harm = msgspec.msgpack.decode(packed, type=_Position)
    except (ValueError, msgspec.MsgspecError):
        raise BadCursorError("`next` must be the `next` of an earlier page.") from None
    if made_for is not order:
        raise BadCursorError(f"This `next` belongs to a list with order={made_for}.")
    severity, last = min(codec.count(severity), len(codec.SEVERITIES)), codec.name(last)
    return (severity, min(codec.count(harm), 2**31 - 1), updated, last) if order is Order.WORST else (updated, last)


def _summaries(
    connection: Connection,
    conditions: list[ColumnElement[bool]],
    order: list[ColumnElement[object]],
    limit: int,
    skip: int = 0,
) -> list[Summary]:
    recorded = select(conversations).where(conversations.c.turns > 0, *conditions)
    rows = connection.execute(recorded.order_by(*order).limit(limit).offset(skip)).all()
    onsets: dict[str, dict[str, Onset]] = {row.id: {} for row in rows}
    worst_first = (
        select(findings)
        .where(findings.c.conversation.in_(list(onsets)))
        .order_by(findings.c.severity.desc(), findings.c.since, findings.c.code)
    )
    for owner, code, severity, since in connection.execute(worst_first):
        onsets[owner].setdefault(code, Onset(code, codec.SEVERITIES[severity], since))
    return [
        Summary(
            id=row.id,
            agent=row.agent,
            model=row.model,
            protocol=row.protocol,
            started=row.started,
            updated=row.updated,
            turn_count=row.turns,
            last_turn=row.last_turn,
            tokens=row.tokens,
            peak_tokens=row.peak_tokens,
            usable=row.usable,
            severity=codec.SEVERITIES[row.severity],
            findings=list(onsets[row.id].values()),
            title=row.title,
            client_id=row.client_id,
            sent_tokens=row.sent_tokens,
            harmed_turns=row.harmed_turns,
        )
        for row in rows
    ]
