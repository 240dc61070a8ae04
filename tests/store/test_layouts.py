import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.store.layouts import LONGEST_CHAIN
from tests.builders import Dialogue, Session


@pytest.fixture(scope="module")
def reports():
    session, dialogue, made = Session(), Dialogue(system="Help.", tools=("search",)).user("Go."), []
    for n in range(100):
        dialogue.tool("search", f"row {n} " * (n % 17 + 1))
    for n in range(LONGEST_CHAIN + 2):
        session.send(dialogue.user(f"Question {n}?"), f"Answer {n}.")
        made.append(session.report)
    return made


@pytest.fixture
def store(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        yield store


def write(store, *reports):
    for report in reports:
        store.save(report)
    assert store.flush()


def sql(store, statement, *values):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        connection.execute("PRAGMA foreign_keys = ON")
        return connection.execute(statement, values).fetchall()


def test_a_turn_stores_only_what_changed_and_chains_are_bounded(store, reports):
    write(store, *reports[:3])
    write(store, *reports[3:])
    rows = sql(store, "SELECT base, length(frame) FROM layouts ORDER BY rowid")
    assert [at for at, (base, _) in enumerate(rows) if base is None] == [0, LONGEST_CHAIN]
    assert max(size for base, size in rows if base) < 250
    for at in (1, 3, LONGEST_CHAIN - 1, LONGEST_CHAIN):
        detail = store.turn_detail(reports[at].record.id)
        assert (detail.layout, detail.previous_layout) == (reports[at].layout, reports[at - 1].layout)
        assert (detail.previous, detail.following) == (reports[at - 1].record, reports[at + 1].record)


def test_turns_that_are_lost_or_late_break_no_chain(store, reports):
    for at in (0, 4, 2):
        write(store, reports[at])
    detail = store.turn_detail(reports[2].record.id)
    assert (detail.layout, detail.previous.turn, detail.following.turn) == (reports[2].layout, 1, 5)


def test_a_conversation_that_goes_on_after_it_was_deleted_starts_a_new_chain(store, reports):
    write(store, *reports[:2])
    sql(store, "DELETE FROM conversations")
    assert sql(store, "SELECT * FROM layouts") == []
    write(store, *reports[2:4])
    assert store.turn_detail(reports[3].record.id).layout == reports[3].layout


@pytest.mark.parametrize("damage", ["frame = x'00'", "base = turn", "base = 'gone'"])
def test_a_damaged_chain_costs_only_the_layout(store, reports, damage):
    write(store, *reports[:2])
    sql(store, f"UPDATE layouts SET {damage} WHERE turn = ?", reports[0].record.id)
    detail = store.turn_detail(reports[1].record.id)
    assert (detail.record, detail.layout) == (reports[1].record, None)


def test_a_turn_from_before_layouts_still_has_its_neighbours(store, reports):
    write(store, *(replace(report, layout=None) for report in reports[:2]))
    assert store.turn_detail(reports[1].record.id).previous == reports[0].record
    assert store.turn_detail("no such turn") is None
