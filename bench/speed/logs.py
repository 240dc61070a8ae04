"""What `check` costs on a log of ten times the turns, with no compaction."""

import json
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from pathlib import Path

from bench.corpus import Figure, at_most
from bench.speed.stage import Testbed
from bench.speed.traffic import MODEL, Texts
from rotgauge.cli.replay import Replay
from rotgauge.settings import Settings

_TURNS = 200
_TASK = "Fix the failing tests."
_RULES = """
- Use `uv`, never `pip`.
- Always run `pytest` before committing.
- Read a file before editing it.
- Never commit without asking.
- Run `ruff check` after every change."""

Steps = list[tuple[dict, dict]]
"""Replies with one tool call each, and their results, as Chat Completions has them."""


def _claude_code(steps: Steps, task: str = _TASK) -> Iterator[dict]:
    messages: list[dict] = [{"role": "user", "content": task}]
    for reply, result in steps:
        key, function = result["tool_call_id"], reply["tool_calls"][0]["function"]
        call = {"type": "tool_use", "id": key, "name": function["name"], "input": json.loads(function["arguments"])}
        content = [{"type": "text", "text": reply["content"]}, call]
        messages += [
            {"role": "assistant", "id": f"msg_{key}", "model": "claude-opus-4-6", "content": content},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": key, "content": result["content"]}]},
        ]
    return ({"type": one["role"], "sessionId": "s", "uuid": str(at), "message": one} for at, one in enumerate(messages))


def _codex(steps: Steps) -> Iterator[dict]:
    yield {"type": "turn_context", "payload": {"model": MODEL}}
    items = [{"type": "message", "role": "user", "content": _TASK}]
    for reply, result in steps:
        items += [
            {"type": "function_call", "call_id": result["tool_call_id"]} | reply["tool_calls"][0]["function"],
            {"type": "function_call_output", "call_id": result["tool_call_id"], "output": result["content"]},
        ]
    yield from ({"type": "response_item", "payload": item} for item in items)


def _conversation(steps: Steps) -> Iterator[dict]:
    yield {"model": MODEL, "messages": [{"role": "user", "content": _TASK}, *(one for step in steps for one in step)]}


FORMS = {
    "a Claude Code log": _claude_code,
    "the same with rules": lambda steps: _claude_code(steps, _TASK + _RULES),
    "a Codex log": _codex,
    "--unroll": _conversation,
}


def _turn_seconds(texts: Texts, name: str, turns: int, seed: int) -> Iterator[float]:
    """The CPU time of each turn in a log, and last that of its end."""
    steps = [texts.coding_step(seed * 10**6 + step) for step in range(turns)]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        log.write_text("\n".join(map(json.dumps, FORMS[name](steps))))
        began, checked = time.process_time(), 0
        for _ in Replay(Settings()).reports([str(log)], unroll=name == "--unroll"):
            checked += 1
            yield time.process_time() - began
            began = time.process_time()
        yield time.process_time() - began
    assert checked >= turns, f"only {checked} of {turns} turns were read"


async def logs(testbed: Testbed) -> AsyncIterator[Figure]:
    turns, texts = testbed.count(_TURNS), testbed.traffic.texts
    for name in FORMS:
        # The first run loads what every later one finds loaded.
        sum(_turn_seconds(texts, name, turns, 0))
        # A short log goes between the tenths of the long one, so that the machine's drift meets both alike.
        long_log, long, short = _turn_seconds(texts, name, 10 * turns, 1), 0.0, 0.0
        for seed in range(2, 12):
            long += sum(islice(long_log, turns))
            short += sum(_turn_seconds(texts, name, turns, seed)) / 10
        long += sum(long_log)
        yield at_most(f"{name}, {turns:,} to {10 * turns:,} turns: {short:.2f} to {long:.1f} s", long / short, 12)
