"""Writes a batch of turns in one transaction.

Each table gets one statement with many rows. `executemany` gives up the GIL for every row and waits for it again behind
a busy event loop, and compiling a Core statement costs more than running it, so the SQL is put together here, in forms
that SQLite and PostgreSQL share.
"""

from collections.abc import Sequence
from itertools import chain

from sqlalchemy import Connection, Table

from rotgauge.model.conversation import Conversation
from rotgauge.model.record import RemedyOutcome, Report, TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.store import codec, layouts, records, schema, segments, sql

Row = tuple[object, ...]

MAX_ROWS = 1500
"""Of one statement, so that its parameters stay under SQLite's 32,766."""
MAX_MARKS = 8000
"""Of one conversation, for the same reason."""


def _choose(column: str, by: str, comparison: str) -> str:
    new, old = f"excluded.{column}", f"conversations.{column}"
    wins = f"conversations.turns = 0 OR excluded.{by} {comparison} conversations.{by}"
    return f"{column} = CASE WHEN {wins} THEN {new} ELSE {old} END"


_MERGE_SUMMARY = "(id) DO UPDATE SET " + ", ".join(
    [
        *(_choose(column, "started", "<") for column in ("started", "agent")),
        *(_choose(column, column, ">") for column in ("updated", "turns", "peak_tokens", "severity")),
        # A slow turn can end after the one that followed it.
        *(_choose(column, "updated", ">=") for column in ("last_turn", "model", "protocol", "tokens", "usable")),
        *(_choose(column, "updated", ">=") for column in ("title", "client_id", "sent_tokens", "search")),
        "harmed_turns = conversations.harmed_turns + excluded.harmed_turns",
    ]
)
_EARLIEST_ONSET = (
    "(conversation, code, severity) DO UPDATE SET since = excluded.since WHERE excluded.since < findings.since"
)
_LATEST_USE = (
    "(conversation, id) DO UPDATE SET last_turn = excluded.last_turn WHERE excluded.last_turn > rule_lists.last_turn"
)
_REPLACE_STATE = "(conversation) DO UPDATE SET updated = excluded.updated, state = excluded.state"


def placeholders(rows: int, width: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)


def write(connection: Connection, reports: Sequence[Report], *, with_states: bool = True) -> None:
    """Processes that share their states have written them already, and may have gone on since."""
    groups: dict[str, list[TurnRecord]] = {}
    latest: dict[str, Report] = {}
    findings: dict[tuple[str, str, int], int] = {}
    for report in reports:
        record = report.record
        groups.setdefault(record.conversation, []).append(record)
        if with_states:
            latest[record.conversation] = report
        for finding in record.findings:
            key = (record.conversation, finding.code.value, codec.SEVERITIES.index(finding.severity))
            findings.setdefault(key, finding.since)
    # Encoding and compressing come first, so that other writers are locked out only while rows go in.
    # Replicas lock their conversations in one order, so that none waits for another that waits for it.
    summaries = [_summary(groups[owner]) for owner in sorted(groups)]
    parts = [(report.record, records.split(report.record)) for report in reports]
    turns = [_turn(record, stored) for record, stored in parts]
    lists = {
        (record.conversation, stored.list_id): (record.turn, stored.untested)
        for record, stored in sorted(parts, key=lambda pair: pair[0].turn)
        if stored.untested
    }
    states = [(owner, r.record.time, codec.encode_state(r.conversation)) for owner, r in latest.items()]
    bodies = [
        (r.record.id, codec.compress(r.request_body), codec.compress(r.response_body))
        for r in reports
        if r.request_body is not None or r.response_body is not None
    ]
    draft = layouts.LayoutRows(connection, reports)
    sql.begin_writing(connection)
    _insert(connection, schema.conversations, summaries, _MERGE_SUMMARY)
    _insert(connection, schema.states, states, _REPLACE_STATE)
    _insert(connection, schema.findings, [(*key, since) for key, since in findings.items()], _EARLIEST_ONSET)
    _insert(connection, schema.turns, turns)
    _insert(connection, schema.rule_lists, [(*key, *row) for key, row in lists.items()], _LATEST_USE)
    _insert(connection, schema.segments, segments.rows(connection, reports), segments.REPLACE_SUMS)
    _insert(connection, schema.bodies, bodies)
    _insert(connection, schema.layouts, draft.rows())
    replace_marks(connection, [(report.conversation, report.record.time) for report in latest.values()])
    connection.commit()
    draft.committed()


def _size(record: TurnRecord) -> int:
    return codec.count(record.tokens.size(record.partial))


def _summary(group: list[TurnRecord]) -> Row:
    ordered = sorted(group, key=lambda record: record.time)
    last = ordered[-1]
    title, client_id = (text and codec.name(text) for text in (last.title, last.client_id))
    names = (last.conversation, last.agent, last.model, client_id, title)
    return (
        last.conversation,
        codec.name(last.agent),
        ordered[0].time,
        last.time,
        max([record.turn for record in group]),
        max(map(_size, group)),
        max([codec.SEVERITIES.index(f.severity) for record in group for f in record.findings], default=0),
        last.id,
        codec.name(last.model),
        last.protocol.value,
        _size(last),
        codec.count(last.budget.usable),
        title,
        client_id,
        last.sent_tokens and codec.count(last.sent_tokens),
        " ".join(map(codec.name, filter(None, names))).casefold(),
        sum(record.is_harmed for record in group),
    )


def _turn(record: TurnRecord, stored: records.Parts) -> Row:
    verdicts = [rule.verdict for rule in record.users_rules]
    return (
        record.id,
        record.conversation,
        record.turn,
        record.time,
        codec.name(record.agent),
        codec.name(record.model),
        _size(record),
        verdicts.count(Verdict.KEPT),
        verdicts.count(Verdict.BROKEN),
        RemedyOutcome.APPLIED in [remedy.outcome for remedy in record.remedies],
        stored.record,
        stored.list_id,
    )


def _insert(connection: Connection, table: Table, rows: Sequence[Row], on_conflict: str = "DO NOTHING") -> None:
    """`rows` follow the order of the table's columns."""
    columns = [column.name for column in table.columns if column.name != "seq"]
    for start in range(0, len(rows), MAX_ROWS):
        chunk = rows[start : start + MAX_ROWS]
        sql.run(
            connection,
            f"INSERT INTO {table.name} ({','.join(columns)}) VALUES {placeholders(len(chunk), len(columns))} "
            f"ON CONFLICT {on_conflict}",
            tuple(chain.from_iterable(chunk)),
        )


def replace_marks(connection: Connection, latest: Sequence[tuple[Conversation, float]]) -> None:
    """A mark that stays is not rewritten: each lies on its own page of the index."""
    owners: list[str] = []
    rows: list[Row] = []
    for position, (state, at) in enumerate(latest, 1):
        owners.append(state.id)
        rows += [(state.id, mark, at) for mark in state.marks[-MAX_MARKS:]]
        if len(rows) + len(owners) < MAX_ROWS and position < len(latest):
            continue
        held = f"FROM marks WHERE conversation IN {placeholders(1, len(owners))}"
        stale = f"DELETE {held}"
        if rows:
            # NOT IN over pairs would compare each stale mark with every row.
            gone = f"SELECT conversation, mark {held} EXCEPT VALUES {placeholders(len(rows), 2)}"
            stale = f"DELETE FROM marks WHERE (conversation, mark) IN (SELECT * FROM ({gone}) AS gone)"
        sql.run(connection, stale, (*owners, *chain.from_iterable([row[:2] for row in rows])))
        _insert(connection, schema.marks, rows)
        owners, rows = [], []
