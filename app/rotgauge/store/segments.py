"""Keeps a running sum of each conversation's turns, by prompt version and model, and reads those sums to compare."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from rotgauge.diagnosis.compare import Segment, Segments, Selection, commonest
from rotgauge.model.prompt import Sentence
from rotgauge.model.record import Report
from rotgauge.store import codec, records, sql
from rotgauge.store.schema import conversations, segments, turns
from rotgauge.text import unicode

MOST_COMPARED = 500
"""The latest segments of one side."""
MOST_UNSUMMED_TURNS = 1000
"""Of one side, in conversations that release 0.1.0 stored. They have no segments, so their records are read."""
_LISTED_SEGMENTS = 5000
REPLACE_SUMS = "(conversation, prompt_version, model) DO UPDATE SET sums = excluded.sums"

_decode = msgspec.json.Decoder(Segment).decode


class Version(Struct, frozen=True):
    """One of an agent's prompt versions. It is public JSON: never rename a field."""

    agent: str
    prompt_version: str
    conversations: int
    first_seen: float
    last_seen: float
    """When its first and its latest conversation began."""


def rows(connection: Connection, reports: Sequence[Report]) -> list[tuple[object, ...]]:
    """The stored sums with these turns added. Call it once the transaction has locked their conversations."""
    owners = tuple({report.record.conversation for report in reports})
    versions = tuple({report.record.prompt_version or "" for report in reports})
    statement = (
        f"SELECT sums FROM segments WHERE conversation IN ({','.join('?' * len(owners))}) "
        f"AND prompt_version IN ({','.join('?' * len(versions))})"
    )
    known = _decoded(sql.run(connection, statement, owners + versions).scalars())
    sums, stored = Segments(known), {segment.key for segment in known}
    changed = {(segment := sums.add(report.record)).key: (segment, report.instructions) for report in reports}
    by_column = {
        (segment.conversation, segment.prompt_version or "", codec.name(segment.model)): (
            codec.name(segment.agent),
            segment.started,
            unicode.encode_json(segment).decode(),
            None if key in stored else codec.compress(unicode.encode_json(instructions)),
        )
        for key, (segment, instructions) in changed.items()
    }
    return [(*key, *values) for key, values in by_column.items()]


def selected(connection: Connection, wanted: Selection) -> Segments:
    table = segments.c
    conditions = _matching(wanted, table.agent, table.model, table.started)
    if wanted.version:
        conditions.append(table.prompt_version == wanted.version)
    latest = select(table.sums).where(*conditions).order_by(table.started.desc()).limit(MOST_COMPARED + 1)
    texts = connection.scalars(latest).all()
    found = Segments(_decoded(texts[:MOST_COMPARED]))
    found.is_capped = len(texts) > MOST_COMPARED
    if not (wanted.version or found.is_capped):
        _add_unsummed(connection, wanted, found)
    for version in commonest(found, "prompt_version")[:1]:
        owner = next(segment.conversation for segment in found if segment.prompt_version == version)
        its = select(table.instructions).where(table.conversation == owner, table.prompt_version == version)
        text = codec.decompress(connection.scalar(its.limit(1))) or b"null"
        if (sentences := msgspec.json.decode(text, type=list[Sentence] | None)) is not None:
            found.instructions[version] = sentences
    return found


def versions(connection: Connection, agent: str | None) -> list[Version]:
    """Those of the latest conversations, newest first."""
    table = segments.c
    own = [] if agent is None else [table.agent == codec.name(agent)]
    recent = select(table.agent, table.prompt_version, table.started).where(table.prompt_version != "", *own)
    latest = recent.order_by(table.started.desc()).limit(_LISTED_SEGMENTS).subquery().c
    first = func.min(latest.started)
    statement = select(latest.agent, latest.prompt_version, func.count(), first, func.max(latest.started))
    statement = statement.group_by(latest.agent, latest.prompt_version).order_by(first.desc())
    return [Version(*row) for row in connection.execute(statement)]


def _decoded(texts: Iterable[str]) -> list[Segment]:
    """Leaves out a damaged row, which must not stop its conversation's turns from being stored."""
    found = []
    for text in texts:
        with suppress(msgspec.MsgspecError):
            found.append(_decode(text))
    return found


def _add_unsummed(connection: Connection, wanted: Selection, found: Segments) -> None:
    table = conversations.c
    conditions = _matching(wanted, table.agent, table.model, table.started)
    if (upgraded := connection.scalar(select(func.min(segments.c.started)))) is not None:
        conditions.append(table.updated < upgraded)
    older = select(table.id, table.turns).where(table.turns > 0, *conditions).order_by(table.updated.desc())
    chosen, room = list[str](), MOST_UNSUMMED_TURNS
    for row in connection.execute(older.limit(MOST_COMPARED + 1)).all():
        if room <= 0 or len(chosen) == MOST_COMPARED:
            found.is_capped = True
            break
        chosen.append(row.id)
        room -= row.turns
    for record in records.decoded(connection, records.stored().where(turns.c.conversation.in_(chosen))):
        found.add(record)


def _matching(
    wanted: Selection, agent: ColumnElement[str], model: ColumnElement[str], started: ColumnElement[float]
) -> list[ColumnElement[bool]]:
    conditions = [column == codec.name(name) for column, name in ((agent, wanted.agent), (model, wanted.model)) if name]
    if wanted.since is not None:
        conditions.append(started >= wanted.since)
    if wanted.until is not None:
        conditions.append(started < wanted.until)
    return conditions
