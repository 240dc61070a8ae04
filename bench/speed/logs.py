"""What `check` costs on a log of ten times the turns, with no compaction."""

import json
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from statistics import fmean

from bench.corpus import Figure, at_most
from bench.speed.stage import Testbed
from bench.speed.traffic import MODEL, Texts
from rotgauge.cli.replay import Replay
from rotgauge.settings import Settings

_TURNS = 200
_SHORT_RUNS = 3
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


def seconds_to_check(texts: Texts, name: str, turns: int, seed: int) -> float:
    """CPU time, without the program's start."""
    steps = [texts.coding_step(seed * 10**6 + step) for step in range(turns)]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        log.write_text("\n".join(map(json.dumps, FORMS[name](steps))))
        began = time.process_time()
        checked = sum(1 for _ in Replay(Settings()).reports([str(log)], unroll=name == "--unroll"))
        seconds = time.process_time() - began
    assert checked >= turns, f"only {checked} of {turns} turns were read"
    return seconds


async def logs(testbed: Testbed) -> AsyncIterator[Figure]:
    turns = testbed.count(_TURNS)
    for name in FORMS:
        # The first run loads what every later one finds loaded. Short runs on both sides even out the machine's drift.
        counts = (turns, *[turns] * _SHORT_RUNS, 10 * turns, *[turns] * _SHORT_RUNS)
        _, *seconds = (seconds_to_check(testbed.traffic.texts, name, count, seed) for seed, count in enumerate(counts))
        long = seconds.pop(_SHORT_RUNS)
        short = fmean(seconds)
        yield at_most(f"{name}, {turns:,} to {10 * turns:,} turns: {short:.2f} to {long:.1f} s", long / short, 12)
