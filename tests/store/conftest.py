import pytest

from rotgauge.settings import Settings
from rotgauge.store import Store, database


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with Store(Settings(data_dir=tmp_path, store=url)) as store:
        yield store


@pytest.fixture
def connection(store):
    engine = database.connect(store.path, 5)
    with engine.connect() as connection:
        yield connection
    engine.dispose()
