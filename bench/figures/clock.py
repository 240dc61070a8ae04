"""Measures what a clock in a 30 KB system prompt adds to a whole turn, against the same turn with the clock stopped."""

import itertools
import json
import time
from collections.abc import Iterator
from statistics import median

from bench.corpus import Corpus, Figure, answer_of
from bench.speed.traffic import MODEL, Texts
from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.settings import Settings

CHARACTERS = 30_000
TURNS = 30
FIRST_TURNS = 4
"""These read the prompt and load what it needs, and are not counted."""
_RULE_FILE = "You are a coding agent.\n\nContents of /repo/CLAUDE.md (project instructions):\n\n"


def _turns(texts: Texts, api: Api, prompts: Iterator[str], seeds: Iterator[int]) -> Iterator[tuple[Call, RawResponse]]:
    messages = []
    for prompt in prompts:
        messages.append({"role": "user", "content": texts.cut("user", 120, next(seeds))})
        if api is Api.CHAT:
            body = {"model": MODEL, "messages": [{"role": "system", "content": prompt}, *messages]}
        else:
            body = {"model": "claude-sonnet-4-5", "max_tokens": 1000, "system": prompt, "messages": messages}
        call = Call(api=api, body=json.dumps(body).encode())
        messages.append(texts.reply(next(seeds)))
        yield call, answer_of({"protocol": api.value}, messages[-1])


def _stamped(lines: list[str], at: int, step: int, seeds: Iterator[int]) -> Iterator[str]:
    for second in itertools.count(next(seeds) * TURNS, step):
        now = time.strftime("Current time: %Y-%m-%d %H:%M:%S", time.gmtime(second))
        yield "\n".join([*lines[:at], now, *lines[at:]])


def _milliseconds(texts: Texts, api: Api, lines: list[str], at: int, seeds: Iterator[int]) -> list[float]:
    """The median turn with the clock stopped, and with it running. The two take turns, to even out the machine."""
    engine, times = Engine(Settings()), ([], [])
    talks = [_turns(texts, api, _stamped(lines, at, step, seeds), seeds) for step in (0, 1)]
    for _ in range(TURNS):
        for talk, own in zip(talks, times, strict=True):
            call, answer = next(talk)
            began = time.thread_time()
            engine.inspect(call, answer)
            own.append((time.thread_time() - began) * 1000)
    return [median(own[FIRST_TURNS:]) for own in times]


def measure(corpus: Corpus) -> Iterator[Figure]:
    texts, seeds = Texts(corpus), itertools.count()
    for name, opening, parts in (("prompt", "", texts.prompts), ("rule file", _RULE_FILE, texts.rule_files)):
        lines = (opening + "\n\n".join(sorted(parts, key=len, reverse=True)))[:CHARACTERS].split("\n")
        places = itertools.product((Api.CHAT, Api.MESSAGES), (0, len(lines) // 2, len(lines)))
        pairs = [_milliseconds(texts, api, lines, at, seeds) for api, at in places]
        stopped, running = map(median, zip(*pairs, strict=True))
        yield Figure(
            f"clock in a 30 KB {name}, {stopped:.1f} to {running:.1f} ms: plain turns", f"{running / stopped:.2f}"
        )
        yield Figure("  in the worst of three places and two APIs", f"{max(b / a for a, b in pairs):.2f}")
