import time
from random import Random

import pytest

from rotgauge.settings import Settings
from rotgauge.store import Store, database, deletion, maintenance, originals, space
from rotgauge.store.retention import Retention
from tests.store.reports import report
from tests.store.waiting import eventually

MB = 1024 * 1024
DAY = 86_400


def heavy(conversation, turn, at):
    return report(
        conversation, turn, time=float(at), extra={"request_body": Random(f"{conversation} {turn}").randbytes(20_000)}
    )


def keep(store, reports):
    for each in reports:
        store.save(each)
    assert store.flush()


def listed(store):
    return [summary.id for summary in store.conversations(limit=500).items]


def held(store, conversation, text):
    handle = store.originals.handle(text)
    assert list(store.originals.keep(conversation, {handle: text})) == [handle]
    return handle


def test_age_counts_from_the_last_turn(store, connection):
    keep(store, [report(name, time=at) for name, at in (("over", 99.0), ("at", 100.0), ("under", 101.0))])
    keep(store, [report("long", turn, time=float(turn)) for turn in (1, 2, 150)])
    keep(store, [report("old", turn, time=float(turn)) for turn in range(1, 40)])
    list(Retention(None, None, deletion.Deleted()).by_age(connection, 200 + DAY))
    assert len(listed(store)) == 5
    list(Retention(DAY, None, deletion.Deleted()).by_age(connection, 100 + DAY))
    assert listed(store) == ["long", "under", "at"]
    assert len(store.conversation("long")[1]) == 3


@pytest.mark.parametrize(("spare", "lost"), [(1, 0), (0, 0), (-1, 1)])
def test_size_takes_the_oldest_and_no_more(store, connection, spare, lost):
    keep(store, [heavy(f"c{n}", 1, n) for n in range(5)])
    list(Retention(None, space.used(connection) + spare, deletion.Deleted()).by_size(connection, 10))
    assert listed(store) == [f"c{n}" for n in reversed(range(lost, 5))]


def test_a_conversation_that_fills_the_store_alone_keeps_its_latest_turns(store, connection):
    keep(store, [heavy("c", turn, turn) for turn in range(1, 101)])
    list(Retention(None, MB, deletion.Deleted()).by_size(connection, 200))
    numbers = sorted(record.turn for record in store.history(store.summary("c")))
    assert numbers == list(range(numbers[0], 101))
    assert 0.7 * MB < space.used(connection) <= MB


def test_originals_go_with_their_last_conversation(store, connection):
    now, deleted = time.time(), deletion.Deleted()
    keep(store, [report("old", time=1.0), report("plain", time=1.0), report("new", time=now)])
    own, shared = held(store, "old", "own"), held(store, "old", "shared")
    held(store, "new", "shared")
    list(Retention(DAY, None, deleted).by_age(connection, now))
    assert (store.original(own), store.original(shared)) == (None, b"shared")
    # Only the one whose handles `trim` would go on giving out must start afresh.
    assert ("old" in deleted, "plain" in deleted) == (True, False)


def test_tidying_finishes_a_deletion_and_drops_what_is_spent(store, connection):
    keep(store, [report("half"), report("whole")])
    stray = held(store, "never stored", "stray")
    with deletion.writing(connection):
        deletion.mark(connection, "half")
    retention = Retention(None, None, deletion.Deleted())
    list(retention.tidy(connection, time.time()))
    assert (listed(store), store.original(stray), deletion.marked(connection, ["half"])) == (
        ["whole"],
        b"stray",
        {"half"},
    )
    list(retention.tidy(connection, time.time() + max(deletion.MARK_SECONDS, originals.GRACE_SECONDS) + 1))
    assert (store.original(stray), deletion.marked(connection, ["half"])) == (None, set())


def test_a_file_that_a_reader_kept_from_shrinking_shrinks_later(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        keep(store, [heavy(f"c{n}", 1, n) for n in range(150)])
    engine = database.connect(store.path, 5)
    with engine.connect() as connection, engine.connect() as reader:
        list(Retention(None, MB, deletion.Deleted()).by_size(connection, 200))
        reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT count(*) FROM turns").scalar()
        while space.hand_back(connection):
            pass
        held = store.path.stat().st_size
        reader.rollback()
        space.hand_back(connection)
        shrunk = store.path.stat().st_size
    engine.dispose()
    assert shrunk <= MB < held


def test_the_file_shrinks_and_stays_within_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(maintenance, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(maintenance, "PAUSE_SECONDS", 0)
    settings, faults, now = Settings(data_dir=tmp_path, retention_size="1MB"), [], time.time()
    with Store(settings) as store:
        keep(store, [heavy(f"a{n}", 1, now + n) for n in range(300)])
    assert store.path.stat().st_size > 5 * MB  # a command that only reads must not delete
    with Store(settings, lambda *fault: faults.append(fault), maintained=True) as store:
        for wave in (1, 2, 3):
            keep(store, [heavy(f"w{wave}-{n}", 1, now + 1000 * wave + n) for n in range(100)])
            eventually(lambda: len(listed(store)) < 50 and store.path.stat().st_size <= MB)
            assert listed(store)[:30] == [f"w{wave}-{n}" for n in range(99, 69, -1)]
    assert faults == []
