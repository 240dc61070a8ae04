"""Stores each turn's layout as a delta from an earlier one, and reads what a turn's page needs.

A row is a Zstandard frame whose dictionary is the layout of its `base`: the last turn of the same conversation that
was written. So a turn that was dropped, or that ended out of order, breaks no chain. Every `LONGEST_CHAIN`th row, and
the first that a process writes, stands alone.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, Engine, select

from rotgauge.model.layout import TurnDetail, numbers_cited, unpack
from rotgauge.model.record import Report, TurnRecord
from rotgauge.store import codec, queries, records, sql
from rotgauge.store.schema import layouts, turns

if TYPE_CHECKING:
    from zstandard import ZstdCompressionDict

LONGEST_CHAIN = 64
REMEMBERED_BYTES = 2 * 1024 * 1024
_ENTRY_BYTES = 400


class ChainEnd(NamedTuple):
    """The last layout that was written for a conversation, and the length of the delta chain that ends there."""

    turn: str
    layout: bytes
    length: int


_chain_ends: WeakKeyDictionary[Engine, LRUCache[str, ChainEnd]] = WeakKeyDictionary()


class LayoutRows:
    """The layout rows of one batch. They become bases for later deltas only once they are committed."""

    def __init__(self, connection: Connection, reports: Sequence[Report]) -> None:
        self._connection = connection
        self._reports = [report for report in reports if report.layout]
        if connection.engine not in _chain_ends:
            _chain_ends[connection.engine] = LRUCache(REMEMBERED_BYTES, _weight)
        self._known = _chain_ends[connection.engine]
        owners = {report.record.conversation for report in self._reports}
        self._bases = {owner: self._known[owner] for owner in owners if owner in self._known}
        self._rows, self._ends = _chained(self._reports, self._bases)

    def rows(self) -> list[tuple[str, str | None, bytes]]:
        """To be called under the write lock: a conversation may have been deleted since its last turn."""
        if wanted := tuple(end.turn for end in self._bases.values()):
            statement = f"SELECT turn FROM layouts WHERE turn IN ({','.join('?' * len(wanted))})"
            present = set(sql.run(self._connection, statement, wanted).scalars())
            if len(present) < len(wanted):
                bases = {owner: end for owner, end in self._bases.items() if end.turn in present}
                self._rows, self._ends = _chained(self._reports, bases)
        return self._rows

    def committed(self) -> None:
        self._known.update({owner: end for owner, end in self._ends.items() if _weight(end) <= REMEMBERED_BYTES})


def detail(connection: Connection, turn_id: str) -> TurnDetail | None:
    """A turn, the one that it goes on from, and the latest attempt at the next."""
    table = turns.c
    record = _record(connection, table.id == codec.name(turn_id))
    if record is None:
        return None
    known: dict[str, bytes] = {}
    packed = _read(connection, record.id, known)
    layout = unpack(packed)
    sibling = table.conversation == record.conversation
    previous = _record(connection, sibling, table.id == layout.after) if layout and layout.after else None
    previous = previous or _record(connection, sibling, table.number < record.turn)
    request, response = queries.turn_bodies(connection, record.id)
    tries = records.stored().where(sibling, table.number == record.turn).order_by(table.time, table.seq)
    attempts = tuple(records.decoded(connection, tries))
    cited = select(table.number, table.id).where(sibling, table.number.in_(numbers_cited(record))).order_by(table.time)
    return TurnDetail(
        record=record,
        layout=packed,
        previous=previous,
        previous_layout=_read(connection, previous.id, known) if previous else None,
        following=_record(connection, sibling, table.number > record.turn, earliest=True),
        cited={row.number: row.id for row in connection.execute(cited)},
        request=request,
        response=response,
        attempts=attempts if len(attempts) > 1 else (),
        previous_request=queries.turn_bodies(connection, previous.id)[0] if previous else None,
    )


def _weight(end: ChainEnd) -> int:
    return _ENTRY_BYTES + len(end.layout)


def _chained(
    reports: Sequence[Report], bases: dict[str, ChainEnd]
) -> tuple[list[tuple[str, str | None, bytes]], dict[str, ChainEnd]]:
    import zstandard

    rows, ends = [], dict(bases)
    for report in reports:
        record, layout = report.record, report.layout or b""
        base = ends.get(record.conversation)
        if base and base.length >= LONGEST_CHAIN:
            base = None
        dictionary = _dictionary(base.layout if base else None)
        frame = zstandard.ZstdCompressor(1, dictionary, write_checksum=True).compress(layout)
        rows.append((record.id, base.turn if base else None, frame))
        ends[record.conversation] = ChainEnd(record.id, layout, base.length + 1 if base else 1)
    return rows, ends


def _dictionary(layout: bytes | None) -> "ZstdCompressionDict | None":
    import zstandard

    return zstandard.ZstdCompressionDict(layout, zstandard.DICT_TYPE_RAWCONTENT) if layout else None


def _read(connection: Connection, turn_id: str, known: dict[str, bytes]) -> bytes | None:
    """None if the turn has no layout, or its chain is damaged. `known` gains every layout on the way."""
    import zstandard

    frames: dict[str, bytes] = {}
    at: str | None = turn_id
    while at is not None and at not in known:
        row = sql.run(connection, f"SELECT base, frame FROM {layouts.name} WHERE turn = ?", (at,)).first()
        if row is None or at in frames:
            return None
        frames[at], at = row.frame, row.base
    layout = None if at is None else known[at]
    try:
        for turn, frame in reversed(frames.items()):
            layout = known[turn] = zstandard.ZstdDecompressor(_dictionary(layout)).decompress(frame)
    except zstandard.ZstdError:
        return None
    return layout


def _record(connection: Connection, *conditions: ColumnElement[bool], earliest: bool = False) -> TurnRecord | None:
    table = turns.c
    order = (table.number if earliest else table.number.desc(), table.time.desc(), table.seq.desc())
    return next(iter(records.decoded(connection, records.stored().where(*conditions).order_by(*order).limit(1))), None)
