"""Sums over many conversations, made in SQL so that no record is decoded."""

from itertools import starmap

from msgspec import Struct
from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, func, select

from rotgauge.diagnosis import BAND_STARTS, Tally
from rotgauge.model.findings import Severity
from rotgauge.store import codec
from rotgauge.store.schema import conversations, turns

TALLIED_TURNS = 20_000
COUNTED_CONVERSATIONS = 20_000


class ConversationCount(Struct, frozen=True):
    agent: str
    model: str
    severity: Severity | None
    conversations: int
    turns: int
    updated: float


def _sum(column: ColumnElement[int]) -> ColumnElement[int]:
    """PostgreSQL would give a decimal."""
    return cast(func.sum(column), BigInteger)


def counts(connection: Connection) -> list[ConversationCount]:
    """Of the latest conversations. The worst come first, and then the latest."""
    recorded = select(conversations).where(conversations.c.turns > 0)
    table = recorded.order_by(conversations.c.updated.desc()).limit(COUNTED_CONVERSATIONS).subquery().c
    updated = func.max(table.updated)
    statement = (
        select(table.agent, table.model, table.severity, func.count(), func.sum(table.turns), updated)
        .group_by(table.model, table.severity, table.agent)
        .order_by(table.severity.desc(), updated.desc())
    )
    rows = connection.execute(statement)
    return [
        ConversationCount(agent, model, codec.SEVERITIES[severity], *sums) for agent, model, severity, *sums in rows
    ]


def tallies(connection: Connection, agent: str | None) -> list[Tally]:
    table = turns.c
    tested = (table.rules_kept + table.rules_broken).label("tested")
    band = case(*((table.tokens < start, band) for band, start in enumerate(BAND_STARTS)), else_=len(BAND_STARTS))
    keys = [table.agent, table.model, band.label("band"), table.treated]
    # Chosen from the indexes alone, so that no more rows are read than are tallied.
    if agent is None:
        chosen = table.seq > select(func.max(table.seq) - TALLIED_TURNS).correlate(None).scalar_subquery()
    else:
        own = select(conversations.c.id).where(conversations.c.agent == codec.name(agent))
        own = own.order_by(conversations.c.updated.desc()).limit(TALLIED_TURNS)
        newest = select(table.seq).where(table.conversation.in_(own)).order_by(table.seq.desc())
        chosen = table.seq.in_(newest.limit(TALLIED_TURNS).correlate(None))
    columns = select(*keys, table.conversation, table.tokens, table.rules_kept, tested)
    latest = columns.where(chosen, tested > 0).subquery().c
    owner = [latest[key.name] for key in keys]
    sums = _sum(latest.tested).label("tested"), _sum(latest.rules_kept).label("kept")
    each = select(*owner, *sums, func.max(latest.tokens).label("largest"))
    one = each.group_by(latest.conversation, *owner).subquery().c
    owner = [one[key.name] for key in keys]
    squares = _sum(one.tested * one.tested)
    statement = select(*owner, func.count(), _sum(one.tested), _sum(one.kept), squares, func.max(one.largest))
    return list(starmap(Tally, connection.execute(statement.group_by(*owner))))
