import base64
import os
import signal
import subprocess
import sys

import msgspec
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import OperationalError

from rotgauge.engine import Engine
from rotgauge.model.findings import Severity
from rotgauge.settings import Settings
from rotgauge.store import Filter, Order, Store, StoreError, database, locate, schema
from tests.builders import Dialogue, Session, filler
from tests.postgres import PASSWORD


def test_replicas_that_start_together_migrate_once(postgres_server, postgres_url):
    code = (
        "import sys, alembic.command, psycopg; from rotgauge.settings import Settings;"
        "from rotgauge.store import database; place = database.locate(Settings(store=sys.argv[1]));"
        "print(flush=True); sys.stdin.read(); database.prepare(place)"
    )
    command = [sys.executable, "-c", code, postgres_url]
    replicas = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for replica in replicas:
        with replica.stdout:
            replica.stdout.readline()
    for replica in replicas:
        replica.stdin.close()
    assert [replica.wait() for replica in replicas] == [0, 0]
    assert postgres_server.run("SELECT count(*) FROM secrets", postgres_url) == [(1,)]
    engine = database.connect(locate(Settings(store=postgres_url)), 1)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": database.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("UPDATE rotgauge_version SET version_num = '9999'", "newer"), ("DROP TABLE rotgauge_version", "another program")],
)
def test_a_database_that_is_not_ours_to_change_is_refused(postgres_server, postgres_url, statement, cause):
    Store(Settings(store=postgres_url)).close()
    postgres_server.run(statement, postgres_url)
    with pytest.raises(StoreError, match=cause):
        Store(Settings(store=postgres_url))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgres://ann:not-{0}@127.0.0.1:{1}/postgres", "password authentication failed"),
        ("postgresql://ann:{0}@127.0.0.1:{1}/absent", 'database "absent" does not exist'),
        ("postgresql://127.0.0.1:{1}/absent?user=ann&password={0}", 'database "absent" does not exist'),
        ("postgresql://ann:{0}@127.0.0.1:{1}/postgres?colour=red", "invalid connection option"),
        ("postgresql://ann:x@{0}@127.0.0.1:{1}/postgres", "%40"),
        ("postgresql://ann:{0}/postgres", "not a URL"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(postgres_server, url, cause):
    with pytest.raises(StoreError, match=cause) as caught:
        Store(Settings(store=url.format(PASSWORD, postgres_server.port)))
    assert PASSWORD not in str(caught.value)


def test_a_missing_driver_names_the_extra(postgres_url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "rotgauge.store.deadlines", raising=False)
    with pytest.raises(StoreError, match="`postgres` extra"):
        Store(Settings(store=postgres_url))


def test_a_frozen_server_is_given_up_on(postgres_url):
    engine = database.connect(locate(Settings(store=postgres_url)), 0.05)
    with engine.connect() as connection:
        backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(OperationalError, match="does not answer"):
                connection.exec_driver_sql("SELECT 1")
        finally:
            os.kill(backend, signal.SIGCONT)
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT pg_backend_pid()").scalar() != backend
    engine.dispose()


def test_every_query_answers_as_on_sqlite(postgres_url, tmp_path):
    settings = {"capture": "full", "usable_budget": 400, "remedy": ["remind"], "holdout": 0.5}
    session, reports = Session(**settings), []
    for number in range(4):
        dialogue = Dialogue(system="Never use emoji.", model=f"100%?\0'{number % 2}")
        for turn in range(3):
            dialogue.user(f"Task {number}, \0 step {turn}: {filler(100 * number, turn)}")
            session.send(dialogue, "Done 🎉" if turn == 2 else f"Done {turn}.", agent=f"agent{number % 2}")
            reports.append(session.report)
    last = reports[-1].record
    wild = base64.urlsafe_b64encode(msgspec.msgpack.encode(("worst", 2**62, 0.0, "\0"))).decode()

    def answers(**place):
        with Store(Settings(**place)) as store:
            for report in reports:
                store.save(report)
            first = store.conversations(order=Order.WORST, limit=2)
            summary = store.summary(last.conversation)
            found = [
                first,
                store.conversations(order=Order.WORST, cursor=first.next),
                store.conversations(order=Order.WORST, cursor=wild).items,
                store.conversations(cursor=store.conversations(limit=1).next, agent="agent0").items,
                store.search(
                    Filter(model=last.model, severity=Severity.INFO, code="rule-broken"), Order.RECENT, 9
                ).items,
                store.search(Filter(q="TASK 100%", since=0.0, until=2e10), Order.WORST, 9, skip=1).items,
                store.matches(Filter(q="task")),
                store.agent_names(),
                store.latest_turns("agent1"),
                store.counts(),
                sorted(store.ruled_turns(), key=repr),
                sorted(store.ruled_turns("agent1"), key=repr),
                store.conversation(last.conversation),
                store.history(summary),
                store.peers(summary),
                store.trials(),
                store.sizes(last.model),
                store.turn(last.id),
                store.turn_detail(last.id),
                store.bodies(last.id),
            ]
            assert all(found)
            assert not store.search(Filter(code="\0", agent="\0"), Order.RECENT, 9).items
            assert store.original("\0") is store.turn("\0") is store.load("\0") is store.summary("\0") is None
            # Unlike ==, this tells a decimal from an integer.
            return msgspec.json.encode(found)

    assert answers(store=postgres_url) == answers(data_dir=tmp_path)


def test_a_conversation_is_not_listed_before_its_first_turn_ends(postgres_url):
    settings = Settings(store=postgres_url)
    with Store(settings) as store:
        engine = Engine(settings, store, shared=store.shared)
        inspection = engine.begin(engine.read(Dialogue().user("Hello.").call(agent="bot")))
        assert store.load(inspection.conversation)
        assert (store.conversations().items, store.counts()) == ([], [])
        store.save(report := engine.finish(inspection, None))
        (summary,) = store.conversations().items
        assert (summary.agent, summary.last_turn, summary.updated) == ("bot", report.record.id, report.record.time)
