"""Counts and verdicts over many conversations, for the overview and the adherence page."""

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, exists, func, select

from rotgauge.diagnosis import RuledTurn, tested_rules
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import RuleRecord
from rotgauge.store import codec, queries
from rotgauge.store.schema import conversations, findings, turns

TALLIED_TURNS = 3000
COUNTED_CONVERSATIONS = 20_000
_MOST_NAMES = 200


class ConversationCount(Struct, frozen=True):
    """How many conversations of one agent and model have this as their worst severity."""

    agent: str
    model: str
    severity: Severity | None
    conversations: int
    turns: int
    updated: float


class _Rules(Struct):
    rules: tuple[RuleRecord, ...] = ()


_RULES = msgspec.json.Decoder(_Rules)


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


def agent_names(connection: Connection) -> list[str]:
    """The first `_MOST_NAMES` in order. They are read from the index alone."""
    agent = conversations.c.agent
    return list(connection.scalars(select(agent).where(agent > "").distinct().order_by(agent).limit(_MOST_NAMES)))


def ruled_turns(connection: Connection, agent: str | None) -> list[RuledTurn]:
    """The verdicts of the latest turns. Of each record, only its rules are decoded."""
    table = turns.c
    chosen = queries.is_among_latest(agent, TALLIED_TURNS)
    compacted = exists().where(
        findings.c.conversation == table.conversation,
        findings.c.code == Code.HISTORY_COMPACTED.value,
        findings.c.since <= table.number,
    )
    columns = select(table.agent, table.model, table.conversation, table.tokens, table.treated, compacted, table.record)
    rows = connection.execute(columns.where(chosen, table.rules_kept + table.rules_broken > 0).order_by(table.seq))
    return [RuledTurn(*row[:-1], _rules_of(row.record)) for row in rows]


def _rules_of(record: str) -> dict[str, RuleRecord]:
    try:
        return tested_rules(_RULES.decode(record).rules)
    except msgspec.MsgspecError:  # a later release wrote it
        return {}
