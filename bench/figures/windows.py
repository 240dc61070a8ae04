"""Seeded agents with right and wrong windows, on each API, with the limit below, at and above the number of items.

A run is wrong from the first request that differs from its right twin's, and is right if none does. No request has a
header. The recorded runs are then replayed through right windows too, for wording that no generator has.
"""

import os
import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product

from bench import window_agents as agents
from bench.corpus import Corpus, Figure, answer_of, at_least, at_most, request_of
from bench.window_agents import FAMILIES, TWINS, Family, Keep, Setup
from rotgauge.engine import Engine
from rotgauge.settings import Settings
from tests.builders import NOT_GEMINI, Session, warnings

SEED = int(os.environ.get("WINDOWS_SEED", "3"))
TURNS = 9
SLACK = 2
RECORDED_TURNS = 40
CODES = {code for family in FAMILIES for code in family.wrong.values()} - {agents.IMAGE}


def measure(corpus: Corpus) -> Iterator[Figure]:
    yield from _generated()
    yield from _recorded(corpus)


def _generated() -> Iterator[Figure]:
    chance, tally, missed = random.Random(SEED), Counter[str](), Counter[str]()
    for family, api in product(FAMILIES, NOT_GEMINI):
        limits = (1, chance.randint(2, 3), chance.randint(4, 5), TURNS, TURNS + 1)
        for keep, limit in product((*family.right, *family.wrong), limits):
            outcome = _try(family, Setup(api, keep, limit, chance.randrange(1, 10**6)))
            tally[outcome] += 1
            if outcome in ("missed", "warned", "split"):
                missed[f"{outcome}: {family.agent.__name__}, {keep.__name__}, limit {limit}"] += 1
    shown, right = tally["found"] + tally["missed"], tally["quiet"] + tally["warned"] + tally["split"]
    yield at_least(f"wrong windows found within two turns, of {shown}", tally["found"] / shown, 0.95, ".1%")
    yield Figure("wrong windows that the wire cannot show", f"{tally['hidden']} of {tally['hidden'] + shown}")
    yield at_most(f"right windows that are warned of, of {right}", tally["warned"], 0, "d")
    yield at_most(f"right windows that are split, of {right}", tally["split"], 0, "d")
    for name, runs in missed.items():
        yield Figure(name, str(runs))


def _try(family: Family, setup: Setup) -> str:
    turns, session = _turns(family, setup, setup.keep), Session()
    records = [session.send(dialogue, reply, keep=False) for dialogue, reply in turns]
    twin = _turns(family, setup, TWINS.get(setup.keep, family.right[0])) if setup.keep in family.wrong else turns
    wrong = next((n for n in range(TURNS) if turns[n][0].body() != twin[n][0].body()), None)
    if wrong is None:
        return "warned" if any(map(warnings, records)) else "quiet" if records[-1].turn == TURNS else "split"
    if any(family.wrong[setup.keep] in warnings(record) for record in records[wrong : wrong + SLACK + 1]):
        return "found"
    return "hidden" if _is_hidden(family, setup, turns) else "missed"


def _turns(family: Family, setup: Setup, keep: Keep) -> list:
    return list(islice(family.agent(Setup(setup.api, keep, setup.limit, setup.seed)), TURNS))


def _is_hidden(family: Family, setup: Setup, turns: list) -> bool:
    """Whether a right agent could have sent the very same requests."""
    agent, keep, limit = family.agent, setup.keep, setup.limit
    lags = keep in (agents.off_by_one, agents.off_by_one_when_full)
    if agent is agents.browser_with_one_message and lags:
        return True  # one of its steps took no screenshot
    if keep is agents.old_after_new and limit == 1:
        return True  # its first image is a reference, which it puts last
    if agent is agents.screenshots_after_tool_results and keep is agents.off_by_one_when_full and limit == 1:
        return True  # its screen stayed the same for one step
    if keep is agents.off_by_one_exchange and limit == 1:
        return True  # two chats take turns
    if agent is agents.images_on_the_last_message and "Identify" in str(turns[0][0].body()):
        return keep is agents.off_by_one or limit == 1  # its user forgot the first photo, or sent one again
    return False


def _recorded(corpus: Corpus) -> Iterator[Figure]:
    turns, warned = 0, Counter[str]()
    for run, steps in product(corpus.runs, (2, 5)):
        engine, messages = Engine(Settings()), run["messages"]
        replies = [at for at, message in enumerate(messages) if at and message["role"] == "assistant"]
        for count, end in enumerate(replies[:RECORDED_TURNS]):
            # The opening, the user's latest words, and the last few steps.
            start = replies[max(count - steps, 0)]
            asked = [at for at in range(replies[0], start) if _user_speaks(messages[at])][-1:]
            window = messages[: replies[0]] + [messages[at] for at in asked] + messages[start:end]
            record = engine.inspect(request_of(run, window), answer_of(run, messages[end])).record
            warned.update(f"{code}: {run['id']}, last {steps} steps" for code in warnings(record) & CODES)
            turns += 1
    yield at_most(f"recorded runs in right windows: warnings in 200 turns, of {turns}", 200 * warned.total() / turns, 1)
    for name, count in warned.items():
        yield Figure(name, str(count))


def _user_speaks(message: dict) -> bool:
    content = message["content"]
    return message["role"] == "user" and (isinstance(content, str) or all(p["type"] != "tool_result" for p in content))
