"""A real `rotgauge serve`, stopped in the middle of its work."""

import json
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException
from itertools import count
from types import SimpleNamespace

from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue, filler
from tests.proxy.harness import PATIENCE, Proxy, RawUpstream, proxied, reply
from tests.store.waiting import eventually


@contextmanager
def served(folder, *flags):
    with RawUpstream() as upstream:
        command = [sys.executable, "-m", "rotgauge", "serve", "--port=0", f"--upstream={upstream.url}"]
        command += [f"--data-dir={folder}", "--log-level=error", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
            try:
                url = next(
                    found[1] for line in process.stdout if (found := re.search(r"ANTHROPIC_BASE_URL=(\S+)", line))
                )
                proxy = Proxy(SimpleNamespace(url=url, drain=None), upstream, [])
                eventually(lambda: proxy.get("/readyz").status == 200)
                yield process, proxy
            finally:
                process.kill()


def test_sigterm_lets_a_stream_finish_and_writes_every_turn(tmp_path):
    first, *rest = reply(stream=True)
    stopping = threading.Event()

    def answer(peer):
        peer.stream(first)
        stopping.wait(PATIENCE)
        peer.chunks(*rest, b"")

    with served(tmp_path) as (process, proxy):
        responses = [proxy.send(body=Dialogue().user(f"Question {n}").encode()) for n in range(20)]
        proxy.upstream.answer = answer
        with socket.create_connection(proxy.address, PATIENCE) as idle, proxy.open() as connection:
            responses.append(connection.getresponse())
            process.send_signal(signal.SIGTERM)
            eventually(lambda: proxy.get("/readyz").status == 503)
            stopping.set()
            assert responses[-1].read() == b"".join([first, *rest])
            assert idle.recv(1) == b""
        assert process.wait(PATIENCE) == 0
    assert [file.name for file in tmp_path.iterdir()] == ["rotgauge.db"]
    with Store(Settings(data_dir=tmp_path)) as store:
        records = [json.loads(bytes(store.turn(each.headers["x-rotgauge-turn"]))) for each in responses]
    assert [record["status"] for record in records] == [200] * 21


def test_after_kill_9_the_store_is_whole_and_a_conversation_carries_on(tmp_path):
    dialogue = Dialogue(system="You check orders.").user("Which orders shipped?").tool("orders", filler(9000))

    def chatter(proxy):
        with suppress(OSError, HTTPException):
            for n in count():
                proxy.send(body=Dialogue().user("Look").tool("search", filler(4000, n)).encode())

    with served(tmp_path, "--capture=full", "--remedy=trim") as (process, proxy):
        first = proxy.send(body=dialogue.encode())
        handle = re.search(rb"rg_[0-9a-f]{32}", proxy.upstream.seen[0].body)[0].decode()
        record = json.loads(proxy.get(f"/rotgauge/api/turns/{first.headers['x-rotgauge-turn']}").body)
        noise = threading.Thread(target=chatter, args=(proxy,))
        noise.start()
        eventually(lambda: len(proxy.upstream.seen) > 10)
        process.kill()
        noise.join()
    assert (tmp_path / "rotgauge.db-wal").stat().st_size > 0
    with proxied(tmp_path, remedy="trim") as proxy:
        proxy.send(body=dialogue.assistant("Hi there").user("And which did not?").encode())
        assert [(each.conversation, each.turn) for each in proxy.records()] == [(record["conversation"], 2)]
        assert handle.encode() in proxy.upstream.seen[0].body
        assert proxy.get(f"/rotgauge/api/handles/{handle}").body == filler(9000).encode()
        assert proxy.count("internal_errors_total") == 0
    with closing(sqlite3.connect(tmp_path / "rotgauge.db")) as outside:
        assert outside.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert outside.execute("PRAGMA foreign_key_check").fetchall() == []
