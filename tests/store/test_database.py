import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from rotgauge.settings import Settings
from rotgauge.store import Store, StoreError, database, schema
from tests.store.reports import report


def test_the_migrations_make_the_schema(tmp_path):
    database.prepare(tmp_path / "a.db")
    engine = database.connect(tmp_path / "a.db", 1)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": database.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2
    engine.dispose()
    scripts = ScriptDirectory(Path(database.__file__).with_name("migrations"))
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == database.REVISIONS


def test_the_folder_and_files_are_private(tmp_path):
    folder = tmp_path / "new %41?#ż"
    with Store(Settings(data_dir=folder)) as store:
        store.save(report())
        store.flush()
        assert folder.stat().st_mode & 0o777 == 0o700
        assert [file.stat().st_mode & 0o777 for file in folder.iterdir()] == [0o600] * 3


def test_a_current_store_opens_without_alembic(tmp_path):
    Store(Settings(data_dir=tmp_path)).close()
    code = (
        "import sys, pathlib; from rotgauge.store import database;"
        "database.prepare(pathlib.Path(sys.argv[1])); sys.exit('alembic' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "rotgauge.db"], check=True)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("UPDATE rotgauge_version SET version_num = '9999'", "newer rotgauge"),
        ("DROP TABLE rotgauge_version", "another"),
    ],
)
def test_a_database_that_is_not_ours_to_change_is_refused(tmp_path, sql, cause):
    settings = Settings(store=f"sqlite:///{tmp_path}/x.db")
    Store(settings).close()
    with closing(sqlite3.connect(tmp_path / "x.db", isolation_level=None)) as connection:
        connection.execute(sql)
    with pytest.raises(StoreError, match=cause):
        Store(settings)


def test_a_file_in_the_way_is_named_and_kept(tmp_path):
    file = tmp_path / "rotgauge.db"
    file.write_text("notes " * 100)
    with pytest.raises(StoreError, match=r"rotgauge\.db: file is not a database"):
        Store(Settings(data_dir=tmp_path))
    with pytest.raises(StoreError, match="not a folder"):
        Store(Settings(data_dir=file))
    assert file.read_text() == "notes " * 100


@pytest.mark.parametrize(
    ("url", "cause"),
    [("mysql://ann:hunter2@127.0.0.1/x", "mysql store"), ("hunter2", "not a URL"), ("sqlite://", "is a file")],
)
def test_other_urls_are_refused_without_their_password(url, cause):
    with pytest.raises(StoreError, match=cause) as caught:
        Store(Settings(store=url))
    assert "hunter2" not in str(caught.value)
