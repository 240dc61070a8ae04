import os
import shutil

import pytest
from hypothesis import settings

from rotgauge.model.context import Api

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(params=list(Api))
def api(request):
    return request.param


@pytest.fixture(scope="session")
def program():
    """Finds an outside program. Without it a test skips on a user's machine, and fails in CI."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    """Keeps the developer's variables and data folder out of the tests."""
    for name in [name for name in os.environ if name.startswith("ROTGAUGE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "xdg"))
