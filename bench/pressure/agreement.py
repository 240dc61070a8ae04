"""One process, two workers and two replicas get the same burst, and must count the same conversations and truncations.

The replicas need PostgreSQL's `initdb`, and a conversation's turns alternate between them.
"""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from sqlalchemy import create_engine

from bench.corpus import Figure, at_least, at_most
from bench.pressure.sending import drained, rounds_of, send
from bench.speed.fleet_traffic import Fleet
from bench.speed.servers import MeasurementError
from bench.speed.stage import Testbed
from rotgauge.model.findings import TruncationKind
from tests import postgres

_ROUNDS = 6
_TOKENS = 10_000
"""The whole burst must fit the backlog, since a turn that is shed counts nothing."""


async def agreement(testbed: Testbed) -> AsyncIterator[Figure]:
    with tempfile.TemporaryDirectory(prefix="overhead-") as folder, postgres.serving(_program) as database:
        layouts = {
            "one process": (f"sqlite:///{folder}/one.db", 1, 1),
            "two workers": (f"sqlite:///{folder}/two.db", 1, 2),
            "two replicas": (database.new_store(), 2, 1),
        }
        expected = None
        for name, layout in layouts.items():
            counts, backlog, unlinked = await _counts(testbed, *layout)
            expected = expected or counts
            shown = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
            yield Figure(f"{name}: {shown}", "", "" if counts is expected else "the same", counts == expected)
            yield at_least("  steps still waiting when the burst ended", backlog, 100, "d")
            yield at_most("  turns unlinked", unlinked, 0, "d")


async def _counts(testbed: Testbed, store: str, replicas: int, workers: int) -> tuple[dict[str, int], int, int]:
    fleet = Fleet(testbed.traffic.texts, testbed.count(100), tokens=_TOKENS)
    async with AsyncExitStack() as stack:
        variables = {"ROTGAUGE_STORE": store, "ROTGAUGE_WORKERS": str(workers)}
        servers = [await stack.enter_async_context(testbed.fresh(**variables)) for _ in range(replicas)]
        # The request that showed a server to be up is another each time, and may count a truncation.
        earlier = [await server.metrics() for server in servers]
        await send(servers, rounds_of([fleet] * _ROUNDS))
        backlog = sum([(await server.metrics())("backlog_steps ?") for server in servers])
        await asyncio.gather(*map(drained, servers))
        for server in servers:
            await server.verify()
        totals = [await server.metrics() for server in servers]
        counts = {"conversations": _conversations(store)}

    def total(pattern: str) -> int:
        return int(sum(one(pattern) for one in totals) - sum(one(pattern) for one in earlier))

    counts |= {kind.value: total(f'truncations_total{{.*kind="{kind}"') for kind in TruncationKind}
    return counts, int(backlog), total('incomplete_turns_total{reason="unlinked"')


def _conversations(store: str) -> int:
    """Without those of the requests that showed each server to be up."""
    engine = create_engine(store.replace("postgresql:", "postgresql+psycopg:"))
    try:
        with engine.connect() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM conversations WHERE agent <> 'default'").scalar()
    finally:
        engine.dispose()


def _program(name: str, places: list[str]) -> str:
    if found := shutil.which(name) or shutil.which(name, path=os.pathsep.join(places)):
        return found
    raise MeasurementError("PostgreSQL is not installed")
