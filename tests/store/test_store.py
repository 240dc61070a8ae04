import json
import sqlite3
import threading
from contextlib import closing

import msgspec
import pytest

from rotgauge.model.record import TurnRecord
from rotgauge.model.size import Tokens
from rotgauge.settings import Settings
from rotgauge.store import Store, StoreError, archive, batch, schema
from rotgauge.store.writer import MAX_BATCH, Writer, weight
from tests.builders import Dialogue, Session
from tests.store.reports import finding, report, rules

BODIES = {"request_body": b"question " * 1000, "response_body": b""}


@pytest.fixture
def faults():
    return []


@pytest.fixture
def store(tmp_path, faults, monkeypatch):
    monkeypatch.setattr("rotgauge.store.store.WAIT_SECONDS", 0.5)
    monkeypatch.setattr(archive, "WAIT_SECONDS", 30)
    with Store(Settings(data_dir=tmp_path), on_error=lambda stage, error: faults.append(stage)) as store:
        yield store


@pytest.fixture
def outside(store):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        yield connection


def keep(store, *reports):
    for each in reports:
        store.save(each)
    return store.flush()


def ids(conversations):
    return [conversation.id for conversation in conversations]


def test_closing_writes_what_waits(tmp_path):
    saved = report(findings=(finding(),), marks=(2**63 - 1,), extra=BODIES)
    with Store(Settings(data_dir=tmp_path)) as store:
        store.save(saved)
    with Store(Settings(data_dir=tmp_path)) as store:
        assert msgspec.json.decode(store.turn(saved.record.id), type=TurnRecord) == saved.record
        assert store.bodies(saved.record.id) == tuple(BODIES.values())
        assert store.load("c1") == saved.conversation
        assert store.find([2**63 - 1]) == [saved.conversation]
        assert (store.load("c2"), store.turn("t"), store.bodies("t")) == (None, None, (None, None))


def test_a_conversation_goes_on_in_a_new_engine(store, api):
    dialogue = Dialogue(api, "You plan trips.")
    dialogue.user("Plan a week in Lisbon.")
    session = Session(store)
    first = session.send(dialogue, "Start in Alfama, then take the tram to Belem.")
    keep(store, session.report)
    dialogue.user("And the second day?")
    second = Session(store).send(dialogue)
    assert (second.conversation, second.turn) == (first.conversation, 2)


def test_only_the_latest_marks_find_a_conversation(store):
    keep(store, report(marks=(9,)), report(turn=2, marks=(1, 2)), report("c2", 3, marks=(1,)))
    assert ids(store.find([1, 2])) == ["c2", "c1"]
    keep(store, report(turn=4, marks=(2, 3)))
    assert [ids(store.find([mark])) for mark in (9, 1, 2, 3)] == [[], ["c2"], ["c1"], ["c1"]]
    keep(store, report(turn=5))
    assert ids(store.find([1, 2, 3])) == ["c2"]


def test_a_common_mark_does_not_hide_a_rare_one(store):
    last = batch.MAX_ROWS + 1
    assert keep(store, *(report(f"c{n}", time=float(n), marks=(0, n)) for n in range(1, last + 1)))
    newest = [f"c{last - n}" for n in range(archive.PER_MARK)]
    assert ids(store.find([0, *range(10_000, 15_000), 1])) == [*newest, "c1"]


def test_a_damaged_state_is_absent(store, outside, faults):
    keep(store, report(marks=(1,)), report("c2", marks=(1,)))
    outside.execute("UPDATE states SET state = x'c1ff' WHERE conversation = 'c1'")
    assert (store.load("c1"), ids(store.find([1])), faults) == (None, ["c2"], [])


def test_surrogates_and_huge_numbers_are_stored(store):
    odd = report(agent="a\ud83c", model="\ud83c\0", tokens=Tokens(reported=10**30), partial=True)
    assert keep(store, odd)
    assert json.loads(bytes(store.turn(odd.record.id)))["model"] == "\ufffd\0"
    assert ids(store.conversations(agent="a\ud83c").items) == ids([store.load("c1")]) == ["c1"]


def test_a_locked_store_loses_nothing(store, outside, faults):
    outside.execute("BEGIN IMMEDIATE")
    assert not keep(store, report())
    assert (store.healthy, faults, store.conversations().items) == (False, ["store"], [])
    outside.execute("ROLLBACK")
    assert keep(store, report(turn=2))
    assert store.healthy
    assert len(store.conversation("c1")[1]) == 2


def test_one_bad_report_does_not_take_the_batch(store, faults):
    keep(store, report("a"), report("b", marks=(2**70,)), report("c"))
    store.flush()
    assert (ids(store.conversations().items), faults) == (["c", "a"], ["store"])


def test_an_archive_fault_is_reported_and_reads_as_absent(store, outside, faults):
    outside.execute("DROP TABLE states")
    assert (store.find([1]), store.load("c1"), faults) == ([], None, ["archive"] * 2)


def test_a_slow_archive_read_is_cut_off(store, faults, monkeypatch):
    keep(store, *(report(f"c{n}", marks=tuple(range(batch.MAX_ROWS))) for n in range(archive.PER_MARK)))
    monkeypatch.setattr(archive, "WAIT_SECONDS", -1)
    assert (store.find(range(batch.MAX_ROWS)), faults) == ([], ["archive"])


def test_without_a_handler_flush_raises(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store, pytest.raises(StoreError, match="Cannot write"):
        keep(store, report(marks=(2**70,)))


def test_deleting_a_conversation_deletes_all_of_it(store, outside):
    extra = BODIES | {"layout": b"layout"}
    keep(store, *(report(name, marks=(1,), findings=(finding(),), rules=rules(9), extra=extra) for name in "ab"))
    outside.executescript("PRAGMA foreign_keys = ON; DELETE FROM conversations WHERE id = 'a'")
    swept = {"deletions", "originals", "holdings", "sent_versions", "judge_answers"}
    owned = schema.metadata.tables.keys() - swept - {"secrets", "mutes", "backlogs"}
    assert {outside.execute(f"SELECT count(*) FROM {table}").fetchone() for table in owned} == {(1,)}


def stalled(reports, limit):
    """What is written, and how many faults there are, when all of `reports` come during one slow write."""
    written, faults, go = [], [], threading.Event()
    writer = Writer(lambda reports: go.wait() and written.extend(reports), faults.append, limit)
    for each in reports:
        writer.put(each)
    go.set()
    writer.close()
    return [(each.record.turn, each.request_body is not None) for each in written], len(faults)


@pytest.mark.parametrize(("spare", "kept"), [(-1, 3), (0, 4), (1, 4)])
def test_a_full_queue_drops_the_newest(spare, kept):
    reports = [report(turn=turn) for turn in range(5)]
    assert stalled(reports, 4 * weight(reports[0]) + spare) == ([(turn, False) for turn in range(kept)], 5 - kept)


def test_bodies_are_dropped_before_records():
    reports = [report(turn=turn, extra={"request_body": bytes(200_000)}) for turn in range(3)]
    assert stalled(reports, 100_000) == ([(0, True), (1, False), (2, False)], 2)


@pytest.mark.parametrize("count", [MAX_BATCH - 1, MAX_BATCH, MAX_BATCH + 1, 2 * MAX_BATCH + 1])
def test_closing_writes_every_batch_in_order(count):
    assert stalled([report(turn=turn) for turn in range(count)], 2**30) == ([(turn, False) for turn in range(count)], 0)
