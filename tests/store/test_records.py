import msgspec
import pytest
from sqlalchemy import func, select, update

from rotgauge.store import deletion
from rotgauge.store.records import FEWEST_LISTED
from rotgauge.store.schema import rule_lists, turns
from tests.store.reports import report, rules


def saved(store, *reports):
    for each in reports:
        store.save(each)
    assert store.flush()
    return [each.record for each in reports]


def lists(connection):
    return connection.scalar(select(func.count()).select_from(rule_lists))


@pytest.mark.parametrize(("untested", "apart"), [(FEWEST_LISTED - 1, 0), (FEWEST_LISTED, 1), (30, 1)])
def test_turns_share_their_untested_rules_and_are_read_whole(store, connection, untested, apart):
    made = [report("c", turn, rules=rules(untested + 2, (0, 2), distance=turn)) for turn in range(1, 6)]
    records = saved(store, *made[:3]) + saved(store, *made[3:])
    assert lists(connection) == apart
    assert ("Rule ż 1." in connection.scalar(select(turns.c.record).limit(1))) == (not apart)

    summary, served = store.conversation("c")
    assert [bytes(raw) for raw in served] == [msgspec.json.encode(record) for record in records]
    assert bytes(store.turn(records[1].id)) == msgspec.json.encode(records[1])
    assert store.history(summary) == store.latest_turns(None) == records
    detail = store.turn_detail(records[1].id)
    assert [detail.previous, detail.record, detail.following] == records[:3]


def test_a_list_goes_with_its_last_turn(store, connection):
    tested = [(0,), (1,), (0,), (2,), ()]
    records = saved(store, *(report("c", turn, rules=rules(9, at)) for turn, at in enumerate(tested, 1)))
    saved(store, report("other", rules=rules(9, (0,))))
    for left in (5, 4, 3, 2):
        with deletion.writing(connection):
            deletion.shorten(connection, "c", 1)
        del records[0]
        assert (lists(connection), store.history(store.summary("c"))) == (left, records)
    deletion.erase(connection, "c")
    assert lists(connection) == 1


def test_a_damaged_list_leaves_the_tested_rules(store, connection):
    (record,) = saved(store, report("c", rules=rules(9, (3,))))
    with deletion.writing(connection):
        connection.execute(update(rule_lists).values(untested="[{"))
    assert store.latest_turns(None)[0].rules == (record.rules[3],)
    assert len(msgspec.json.decode(store.turn(record.id))["rules"]) == 1
