"""Times each page over HTTP, on a large store: `python bench/pages.py`. It fails at a median of 300 ms."""

import argparse
import random
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from msgspec.structs import replace

sys.path.insert(0, str(Path(__file__).parents[1]))

from rotgauge import server
from rotgauge.model.record import Report
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue, Session, filler

LIMIT_MS = 300
LONG = 500
AGENTS = 12
SHAPES = {"mixed": (LONG, 100, 40, 20, 20, 10, 5, 5), "one-turn": (1,)}
"""The lengths of the stored conversations, in rotation."""


def long_conversation() -> list[Report]:
    """Runs a long conversation through the real engine, with rules that are broken more as it grows."""
    system = "Always answer in English. Never use emojis. Keep replies under 100 words. End every reply with 'Done.'"
    session, dialogue = Session(capture="full"), Dialogue(system=system, tools=("search", "read"))
    chance, reports = random.Random(0), []
    for turn in range(LONG):
        dialogue.user(f"What does record {turn} say?").tool("read", filler(120, turn), {"query": str(turn)})
        ending = "" if chance.random() < turn / LONG else " Done."
        session.send(dialogue, f"The record with the number {turn} says that the order has been sent.{ending}")
        reports.append(session.report)
    return reports


def copies(reports: list[Report], lengths: tuple[int, ...], turns: int) -> Iterator[Report]:
    """Makes older conversations from slices of the long one, without bodies, which no list reads."""
    chance, clock = random.Random(1), reports[0].record.time - turns
    state, all_turns = replace(reports[0].conversation, marks=()), turns
    for number, length in enumerate(cycle(lengths)):
        if turns <= 0:
            return
        name, agent = f"copy{number}", f"agent-{number // len(lengths) % AGENTS}"
        start = chance.randrange(LONG - length + 1)
        for turn, report in enumerate(reports[start : start + min(length, turns)], 1):
            clock += 1
            record = replace(report.record, id=f"{name}-{turn}", conversation=name, turn=turn, agent=agent, time=clock)
            record = replace(record, prompt_version=f"{2 * turns > all_turns:08}")
            yield Report(record=record, conversation=replace(state, id=name), instructions=report.instructions)
        turns -= length


def fill(settings: Settings, reports: list[Report], lengths: tuple[int, ...], turns: int) -> None:
    with Store(settings) as store:
        for count, report in enumerate(copies(reports, lengths, turns - LONG)):
            store.save(report)
            if count % 500 == 0:
                store.flush()
        for report in reports:
            store.flush()
            store.save(report)
        store.flush()
    with closing(sqlite3.connect(store.path)) as database:
        (stored,) = database.execute("SELECT count(*) FROM turns").fetchone()
    if stored != turns:
        raise SystemExit(f"The store holds {stored:,} turns, not {turns:,}.")


def measure(settings: Settings, reports: list[Report], repeats: int) -> float:
    """Prints a line for each page, and returns the slowest median."""
    last = reports[-1].record
    paths = {
        "overview": "/",
        "overview, filtered": "/?agent=agent-3&code=rule-broken",
        "overview, page 20": "/?page=20",
        "search": "/?q=record+say",
        "search, no match": "/?q=zebra&since=2020-01-01",
        "search, API": "/rotgauge/api/conversations?q=zebra",
        "rules": "/rotgauge/rules",
        "rules, one agent": "/rotgauge/rules?agent=agent-3",
        "adherence": "/rotgauge/adherence",
        "adherence, one agent": "/rotgauge/adherence?agent=agent-3",
        "compare, versions": "/rotgauge/compare?before=00000001&after=00000000",
        "compare, agents": "/rotgauge/compare?before=agent%3Dagent-3&after=agent%3Dagent-4",
        "compare, no match": "/rotgauge/compare?before=model%3Da&after=model%3Db",
        "conversation": f"/rotgauge/conversations/{last.conversation}",
        "turn": f"/rotgauge/turns/{last.id}",
    }
    medians = []
    with server.running(settings, log=False) as proxy, httpx.Client(base_url=proxy.url, trust_env=False) as client:
        for name, path in paths.items():
            times, cpu_times = [], []
            for _ in range(repeats + 1):
                start, cpu_start = time.perf_counter(), time.process_time()
                page = client.get(path, timeout=60).raise_for_status()
                times.append((time.perf_counter() - start) * 1000)
                cpu_times.append((time.process_time() - cpu_start) * 1000)
            medians.append(median(times[1:]))
            figures = (times[0], medians[-1], max(times[1:]), median(cpu_times[1:]), len(page.content) / 1000)
            print(f"  {name:<22}", *(f"{figure:>8.0f}" for figure in figures), flush=True)
    return max(medians)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help=f"in the store; at least {LONG}")
    parser.add_argument("--repeats", type=int, default=7, choices=range(1, 100), metavar="N")
    parser.add_argument("--shape", choices=SHAPES, help="one kind of store; by default, each")
    given = parser.parse_args()
    reports, slowest = long_conversation(), 0.0
    for shape in [given.shape] if given.shape else SHAPES:
        with TemporaryDirectory(prefix="rotgauge-bench-") as folder:
            settings = Settings(port=0, data_dir=folder, upstream="http://127.0.0.1:1", capture="full")
            fill(settings, reports, SHAPES[shape], given.turns)
            title = f"{given.turns:,} turns, {shape}"
            print(f"{title:<24}", *(f"{head:>8}" for head in ("first ms", "median", "most", "CPU ms", "KB")))
            slowest = max(slowest, measure(settings, reports, given.repeats))
    print(f"The slowest median is {slowest:.0f} ms, against a limit of {LIMIT_MS}.")
    return int(slowest >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
