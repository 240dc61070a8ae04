import sqlite3
from contextlib import closing

import pytest

from rotgauge.model.context import Api
from rotgauge.model.hashing import digest
from rotgauge.model.signed import Delta, Patch, SentVersion
from rotgauge.scripted import Say
from rotgauge.settings import Settings
from rotgauge.store import Store, deletion, maintenance, schema
from tests.builders import Dialogue, Session
from tests.store.reports import finding, report, rules
from tests.store.waiting import eventually


@pytest.fixture
def store(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        yield store


def test_all_of_it_goes_and_leaves_no_text_in_the_files(store):
    extra = {"request_body": b"question", "layout": b"layout"}
    for turn in range(1, deletion.TURNS_AT_ONCE + 3):
        said = {"findings": (finding(message="xyzzy"),), "rules": rules(9, text="xyzzy")}
        store.save(report("gone", turn, marks=(1,), extra=extra, **said))
    store.save(report("kept", marks=(1,), findings=(finding(),), rules=rules(9), extra=extra))
    for name in ("gone", "kept"):
        store.originals.keep(name, {store.originals.handle(name): name})
        store.sent_versions.add([SentVersion(digest(name), 1, name, Delta(patches=(Patch(0, after=b"note"),)))])
    assert store.delete("gone").id == "gone"
    assert (store.delete("gone"), store.original(store.originals.handle("kept"))) == (None, b"kept")
    # Mutes and backlogs belong to no conversation, and tests/judge deletes the judge's answers.
    filled = schema.metadata.tables.keys() - {"mutes", "backlogs", "judge_answers"}
    with closing(sqlite3.connect(store.path)) as outside:
        counts = {outside.execute(f"SELECT count(*) FROM {table}").fetchone() for table in filled}
    assert counts == {(1,)}
    assert not any(b"xyzzy" in file.read_bytes() for file in store.path.parent.iterdir())


def test_a_turn_that_ends_later_does_not_bring_it_back(store):
    store.save(report())
    store.delete("c1")
    store.save(report(turn=2))
    assert store.originals.keep("c1", {store.originals.handle("late"): "late"}) == ()
    assert (store.flush(), store.conversations().items) == (True, [])


@pytest.mark.parametrize("shared", ["sqlite", "postgresql"])
def test_another_process_drops_its_turns_and_learns_of_it(shared, request, tmp_path, monkeypatch):
    monkeypatch.setattr(maintenance, "TICK_SECONDS", 0.01)
    url = request.getfixturevalue("postgres_url") if shared == "postgresql" else None
    settings = Settings(data_dir=tmp_path, store=url, retention_age="off")
    with Store(settings) as store, Store(settings) as writing, Store(settings, maintained=True) as idle:
        store.save(report())
        store.delete("c1")
        writing.save(report(turn=2))
        assert (writing.flush(), writing.is_deleted("c1"), store.summary("c1")) == (True, True, None)
        eventually(lambda: idle.is_deleted("c1"))


def test_the_next_turn_starts_a_new_conversation(store, api):
    dialogue, session = Dialogue(api, "You plan trips.").user("Plan a week in Lisbon."), Session(store)
    first = session.send(dialogue, "Start in Alfama, then take the tram to Belem.")
    store.save(session.report)
    store.delete(first.conversation)
    second = session.send(dialogue.user("And the second day?"))
    store.save(session.report)
    assert (second.turn, [summary.id for summary in store.conversations().items]) == (1, [second.conversation])
    assert second.conversation != first.conversation


def test_a_history_that_the_provider_holds_is_forgotten(store):
    session, say = Session(store, capture="full"), Say("Start in Alfama.")
    first = session.send(Dialogue(Api.RESPONSES).user("Plan a week in Lisbon."), say)
    store.save(session.report)
    store.delete(first.conversation)
    second = session.send(Dialogue(Api.RESPONSES, previous_response_id=f"resp_{say.id}").user("And then?"))
    assert (second.conversation != first.conversation, second.partial) == (True, True)
