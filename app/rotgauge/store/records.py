"""Splits a turn's record for storing, and makes it whole again for reading.

Under a real rule file, three quarters of a record are the rules that got no verdict, and they seldom change from turn
to turn. So each distinct list of them is stored once for a conversation, with null at the places of the tested rules.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, structs
from sqlalchemy import Connection, Select, delete, func, select

from rotgauge.model.hashing import digest
from rotgauge.model.record import RuleRecord, TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.store import codec
from rotgauge.store.schema import rule_lists, turns
from rotgauge.text import unicode

FEWEST_LISTED = 4
"""Fewer untested rules than this stay in the record."""
T = TypeVar("T")

_ITS_LIST = (rule_lists.c.conversation == turns.c.conversation) & (rule_lists.c.id == turns.c.rule_list)
_decode_list = msgspec.json.Decoder(list[RuleRecord | None]).decode


class Parts(NamedTuple):
    """A record as it is stored. The last two are None if the record is whole."""

    record: str
    list_id: int | None
    untested: str | None


def split(record: TurnRecord) -> Parts:
    tested = tuple([rule for rule in record.rules if rule.verdict is not Verdict.UNCHECKED])
    if len(record.rules) - len(tested) < FEWEST_LISTED:
        return Parts(codec.encode_record(record), None, None)
    untested = unicode.encode_json([rule if rule.verdict is Verdict.UNCHECKED else None for rule in record.rules])
    return Parts(codec.encode_record(structs.replace(record, rules=tested)), digest(untested), untested.decode())


def stored(*more: Any) -> Select[Any]:
    """Selects both parts of records, as the columns `record` and `untested`, and any other columns of `turns`."""
    return select(turns.c.record, rule_lists.c.untested, *more).select_from(turns.outerjoin(rule_lists, _ITS_LIST))


def decoded(connection: Connection, statement: Select[Any]) -> list[TurnRecord]:
    """The records of a `stored` statement, without those that this release cannot read."""
    found, rules = [], _RuleLists()
    for row in connection.execute(statement):
        if (record := codec.decode_record(row.record)) and row.untested:
            record = structs.replace(record, rules=rules.all(record.rules, row.untested))
        found.append(record)
    return list(filter(None, found))


def as_json(record: str, untested: str | None) -> Raw:
    """The whole record. Its values are not decoded, so that any release's can be served."""
    if untested is None:
        return Raw(record)
    try:
        fields = msgspec.json.decode(record, type=dict[str, Raw])
        tested = msgspec.json.decode(fields["rules"], type=list[Raw])
        places = [None if bytes(rule) == b"null" else rule for rule in msgspec.json.decode(untested, type=list[Raw])]
    except msgspec.MsgspecError:  # damaged
        return Raw(record)
    return Raw(msgspec.json.encode({**fields, "rules": list(_merged(tested, places))}))


class _RuleLists:
    """Decodes each list of untested rules once for all the turns that share it."""

    def __init__(self) -> None:
        self._known: dict[str, list[RuleRecord | None]] = {}

    def all(self, tested: Sequence[RuleRecord], untested: str) -> tuple[RuleRecord, ...]:
        """A turn's rules in their order. If the list is damaged, they are the tested ones alone."""
        try:
            places = self._known.get(untested) or self._known.setdefault(untested, _decode_list(untested))
        except msgspec.MsgspecError:
            return tuple(tested)
        return tuple(_merged(tested, places))


def drop_unused_lists(connection: Connection, conversation_id: str) -> None:
    """Call it after deleting a conversation's earliest turns."""
    first = select(func.min(turns.c.number)).where(turns.c.conversation == conversation_id).scalar_subquery()
    own = rule_lists.c.conversation == conversation_id
    connection.execute(delete(rule_lists).where(own, rule_lists.c.last_turn < first))


def _merged(tested: Iterable[T], places: Iterable[T | None]) -> Iterator[T]:
    waiting = iter(tested)
    for rule in places:
        if (found := next(waiting, None) if rule is None else rule) is not None:
            yield found
