"""A proxy whose store fails: traffic flows, the fault is counted and explained, and it passes with its cause."""

import json
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest
from sqlalchemy import event

from rotgauge.settings import Settings
from rotgauge.store import Store, StoreError, database, maintenance, writer
from tests.builders import Dialogue, filler
from tests.proxy.harness import proxied, refusing_url
from tests.store.reports import report
from tests.store.waiting import eventually


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(maintenance, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr("rotgauge.store.store.WAIT_SECONDS", 0.05)
    monkeypatch.setattr("rotgauge.web.api.PATIENCE_SECONDS", 0)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data" / database.FILE_NAME


def turn(proxy, text="Hello"):
    response = proxy.send(body=Dialogue().user(text).encode())
    assert (response.status, b"Hi there" in response.body) == (200, True)
    return response.headers["x-rotgauge-turn"]


def faults(proxy):
    return proxy.count("internal_errors_total", stage="store")


def recovers(proxy, *turns):
    eventually(lambda: all(proxy.get(f"/rotgauge/api/turns/{each}").status == 200 for each in turns))
    eventually(lambda: json.loads(proxy.get("/readyz").body)["store"] == "ok")
    before, later = faults(proxy), turn(proxy, "Later")
    assert (faults(proxy), proxy.get(f"/rotgauge/api/turns/{later}").status) == (before, 200)


def move_away(file):
    for each in list(file.parent.iterdir()):
        each.rename(file.parent.parent / each.name)


def test_locked_from_the_start(file, capsys):
    database.prepare(file)
    with closing(sqlite3.connect(file, isolation_level=None)) as outside:
        outside.execute("BEGIN IMMEDIATE")
        with proxied(file.parent) as proxy:
            waiting = turn(proxy)
            eventually(lambda: faults(proxy))
            outside.execute("ROLLBACK")
            recovers(proxy, waiting)
    assert capsys.readouterr().err.count(f"{file} is locked. End the program") == 1


def test_full(file, capsys, monkeypatch):
    """SQLite's own limit on pages gives the error that a full disk gives."""
    database.prepare(file)
    connect, pages = database.connect, [1]

    def limited(*arguments, **keywords):
        engine = connect(*arguments, **keywords)
        event.listen(
            engine, "checkout", lambda driver, *_: driver.execute(f"PRAGMA max_page_count = {pages[0]}").close()
        )
        return engine

    monkeypatch.setattr(database, "connect", limited)
    with proxied(file.parent, capture="full") as proxy:
        waiting = turn(proxy, Random(0).randbytes(20_000).hex())
        eventually(lambda: faults(proxy))
        pages[0] = 1_000_000
        recovers(proxy, waiting)
    assert "is on a full disk. Free some space" in capsys.readouterr().err


@pytest.mark.parametrize("remove", ["file", "folder", "log"])
def test_gone(file, capsys, remove):
    with proxied(file.parent) as proxy:
        before = turn(proxy, "Before")
        assert faults(proxy) == 0
        if remove == "folder":
            shutil.rmtree(file.parent.rename(file.parent.with_name("moved")))
        else:
            (file if remove == "file" else file.with_name(f"{file.name}-wal")).unlink()
        after = turn(proxy)
        eventually(lambda: faults(proxy))
        recovers(proxy, after)
    with Store(Settings(data_dir=file.parent)) as store:
        assert (store.turn(before) is not None, store.turn(after) is not None) == (remove == "log", True)
    assert "was deleted or replaced while in use" in capsys.readouterr().err


def test_a_folder_that_is_not_there_yet(tmp_path, capsys):
    (tmp_path / "data").symlink_to(tmp_path / "volume")
    with proxied(tmp_path / "data") as proxy:
        waiting = turn(proxy)
        eventually(lambda: faults(proxy) > 1)
        (tmp_path / "volume").mkdir()
        recovers(proxy, waiting)
    assert "Check that its disk is mounted" in capsys.readouterr().err


def test_a_backup_moved_into_place_does_not_get_the_old_log(file, tmp_path):
    with Store(Settings(data_dir=tmp_path / "backup")) as backup:
        backup.save(old := report())
    with proxied(file.parent, retention_age="off") as proxy:
        lost = turn(proxy)
        proxy.drain()
        backup.path.replace(file)
        recovers(proxy, old.record.id)
        assert proxy.get(f"/rotgauge/api/turns/{lost}").status == 404


@pytest.mark.parametrize("start", [0, 4096], ids=["header", "tables"])
def test_corrupt_from_the_start(file, capsys, start):
    database.prepare(file)
    whole = file.read_bytes()
    file.write_bytes(damaged := whole[:start].ljust(len(whole), b"\xa5"))
    with proxied(file.parent, remedy="trim") as proxy:
        waiting = turn(proxy)
        untrimmed = Dialogue().user("Look").tool("search", filler(9000)).encode()
        assert (proxy.send(body=untrimmed).status, proxy.upstream.seen[-1].body) == (200, untrimmed)
        eventually(lambda: faults(proxy) > 3)
        assert proxy.get("/rotgauge/api/conversations").status == 503
        assert json.loads(proxy.get("/readyz").body) == {"status": "ready", "store": "failing"}
        move_away(file)
        recovers(proxy, waiting)
    assert (file.parent.parent / file.name).read_bytes() == damaged
    assert capsys.readouterr().err.count(f"{file} is corrupt, and is left as it is") == 1


def test_a_file_overwritten_while_open_is_not_written_again(file, capsys):
    with proxied(file.parent) as proxy:
        turn(proxy, "In the log")
        proxy.drain()
        with file.open("r+b") as opened:
            opened.write(b"\xa5" * 8192)
        damaged = file.read_bytes()
        turn(proxy)
        eventually(lambda: faults(proxy))
    with pytest.raises(StoreError, match="not a database"):
        Store(Settings(data_dir=file.parent))
    assert file.read_bytes() == damaged
    assert "Turns lost: 1." in capsys.readouterr().err


def test_a_database_server_that_is_away_at_the_start(tmp_path, capsys):
    with refusing_url() as url, proxied(tmp_path, store=url.replace("http://", "postgresql://ann:hunter2@")) as proxy:
        turn(proxy)
        eventually(lambda: faults(proxy) > 1)
    log = capsys.readouterr().err
    assert ("cannot be reached. Check the database server" in log, "hunter2" in log) == (True, False)
