from contextlib import ExitStack

import pytest

from rotgauge.proxy import relay
from tests.proxy.harness import PATIENCE, answer_ok, proxied


@pytest.fixture(scope="module")
def shared_proxy(tmp_path_factory):
    with proxied(tmp_path_factory.mktemp("data")) as proxy:
        yield proxy


@pytest.fixture
def proxy(shared_proxy):
    """One server for a module's tests, none of which may cause an internal error."""
    shared_proxy.drain()
    shared_proxy.reports.clear()
    shared_proxy.upstream.seen.clear()
    shared_proxy.upstream.answer = answer_ok
    before = shared_proxy.count("internal_errors_total")
    yield shared_proxy
    assert shared_proxy.count("internal_errors_total") == before


@pytest.fixture
def start(tmp_path):
    """Starts a server of the test's own. Keywords are settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(proxied(tmp_path, **settings))


@pytest.fixture(autouse=True)
def _patient_headers(monkeypatch):
    """A busy machine must not turn a test's headers into `pending`."""
    monkeypatch.setattr(relay, "HEADER_WAIT_SECONDS", PATIENCE)
