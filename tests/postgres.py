"""A real PostgreSQL on loopback, in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

PASSWORD = "hunter2-swordfish"
# Its programs refuse to run as root.
_UNPRIVILEGED = {"user": "nobody", "extra_groups": []} if os.getuid() == 0 else {}


@contextmanager
def serving(program):
    pytest.importorskip("psycopg")
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    programs = Path(program("initdb", debian)).resolve().parent
    with TemporaryDirectory(prefix="rotgauge-postgres-") as folder:
        server = Server(programs, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


class Server:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._numbers = programs, folder, count()
        (folder / "password").write_text(PASSWORD)
        if _UNPRIVILEGED:
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        options = ["-D", "data", "-U", "ann", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([programs / "initdb", *options], cwd=folder, check=True, capture_output=True, **_UNPRIVILEGED)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def start(self):
        import psycopg

        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        log = self._folder / "log"
        with log.open("w") as output:
            command = [self._programs / "postgres", *options]
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=output, **_UNPRIVILEGED)
        for _ in range(1500):
            assert self._process.poll() is None, log.read_text()
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise AssertionError(log.read_text())

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def run(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_store(self):
        """A schema is much quicker to make than a database."""
        name = f"store{next(self._numbers)}"
        self.run(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"
