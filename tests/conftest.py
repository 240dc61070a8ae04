import itertools
import os
import random
import shutil
import signal
import threading
import uuid
from types import SimpleNamespace

import pytest
from hypothesis import settings

from rotgauge.engine import Engine
from rotgauge.model import call
from rotgauge.model.context import Api
from rotgauge.proxy import relay
from rotgauge.scripted import replies
from tests import postgres
from tests.proxy.harness import PATIENCE

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The scripted model's ids go into request bodies, where they change token counts and hashes, and may hold any digits
# that a test looks for. So each test draws the same ones in every run, whichever tests came before it.
_ids = random.Random(0)
replies.uuid = SimpleNamespace(uuid4=lambda: uuid.UUID(int=_ids.getrandbits(128)))
# Turns that begin in the same millisecond would sort by the random end of their ids.
_turns = itertools.count(_ids.getrandbits(39))
call.os = SimpleNamespace(urandom=lambda size: next(_turns).to_bytes(size))


def pytest_collectstart(collector):
    _ids.seed(collector.nodeid)


def pytest_collection_modifyitems(items):
    """Experiments refuse Gemini's API, and the importers' tests spell out the other three's JSON."""
    places = ("tests/experiments/", "tests/cli/test_explain", "tests/cli/test_probe", "tests/cli/test_experiment")
    places += ("tests/importers/test_records", "tests/importers/test_unrolling")
    items[:] = [item for item in items if not (item.nodeid.startswith(places) and _api_of(item) is Api.GEMINI)]


def _api_of(item):
    return item.callspec.params.get("api") if hasattr(item, "callspec") else None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    _ids.seed(item.nodeid)


@pytest.fixture(params=list(Api))
def api(request):
    return request.param


@pytest.fixture(scope="session")
def program():
    """Finds an outside program. Without it a test skips on a user's machine, and fails in CI."""

    def find(name, also_in=()):
        path = shutil.which(name) or shutil.which(name, path=os.pathsep.join(also_in))
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def postgres_server(program):
    with postgres.serving(program) as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """A store of the test's own, on a real PostgreSQL."""
    return postgres_server.new_store()


@pytest.fixture
def stall(monkeypatch):
    """Makes `Engine.read` wait for the returned event, if `picks(engine, call)`."""
    release, read = threading.Event(), Engine.read

    def install(picks=lambda *_: True):
        monkeypatch.setattr(relay, "HEADER_WAIT_SECONDS", 0)
        monkeypatch.setattr(Engine, "read", lambda *given: (picks(*given) and release.wait(PATIENCE), read(*given))[1])
        return release

    yield install
    release.set()


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    """Keeps the developer's variables and data folder out of the tests."""
    for name in [name for name in os.environ if name.startswith(("ROTGAUGE_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "xdg"))
