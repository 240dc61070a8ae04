import sqlite3
import time
from contextlib import closing

from rotgauge.settings import Settings
from rotgauge.store import Store, originals
from tests.builders import Dialogue, Session


def kept(store, text, conversation="c_1"):
    handle = store.originals.handle(text)
    assert list(store.originals.keep(conversation, {handle: text})) == [handle]
    return handle


def test_a_handle_belongs_to_its_store_and_outlasts_a_restart(tmp_path):
    text = "zażółć\r\n\0"
    with Store(Settings(data_dir=tmp_path / "a")) as store:
        handle = kept(store, text)
    with Store(Settings(data_dir=tmp_path / "a")) as store, Store(Settings(data_dir=tmp_path / "b")) as other:
        assert store.original(handle) == text.encode()
        assert kept(store, text, "c_2") == handle != other.originals.handle(text)
        assert other.original(handle) is None


def test_a_locked_store_gives_only_what_it_already_has(tmp_path, monkeypatch):
    monkeypatch.setattr(originals, "WAIT_SECONDS", 0.01)
    monkeypatch.setattr(originals, "PAUSE_SECONDS", 0)
    settings, faults = Settings(data_dir=tmp_path), []
    with Store(settings) as store:
        old = kept(store, "old")
    with Store(settings, lambda stage, _: faults.append(stage)) as store, closing(sqlite3.connect(store.path)) as other:
        texts = {old: "old", store.originals.handle("new"): "new"}
        other.execute("BEGIN IMMEDIATE")
        assert set(store.originals.keep("c_1", texts)) == {old}
        other.rollback()
        assert set(store.originals.keep("c_1", texts)) == set(texts)
    assert faults == ["store"]


def test_an_original_goes_only_with_its_last_conversation(tmp_path, monkeypatch):
    session, start = Session(), time.time()
    owner = session.send(Dialogue().user("Hello.")).conversation
    with Store(Settings(data_dir=tmp_path)) as store:
        store.save(session.report)
        store.flush()
        shared, lone = kept(store, "shared", owner), kept(store, "lone", "c_gone")
        kept(store, "shared", "c_gone")
        for hours, left in ((23, b"lone"), (25, None)):
            monkeypatch.setattr(time, "time", lambda hours=hours: start + hours * 3600)
            kept(store, f"another, {hours} hours later")
            assert (store.original(shared), store.original(lone)) == (b"shared", left)
