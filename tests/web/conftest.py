import asyncio

import httpx
import pytest
from fastapi import FastAPI

from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.web.api import api_router
from rotgauge.web.auth.rate_limit import RateLimiter


@pytest.fixture
def store(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        yield store


@pytest.fixture
def get(store, monkeypatch):
    """Calls the API in this process, with no socket."""
    monkeypatch.setattr("rotgauge.web.api.PATIENCE_SECONDS", 0)

    def get(path, headers=None, *, method="GET", peer="127.0.0.1", **settings):
        app = FastAPI()
        app.state.guesses = RateLimiter()
        app.include_router(api_router(store, Settings(**settings)))

        async def send():
            async with httpx.AsyncClient(transport=httpx.ASGITransport(app, client=(peer, 1))) as client:
                return await client.request(method, f"http://127.0.0.1:8417/rotgauge/api{path}", headers=headers)

        return asyncio.run(send())

    return get
