"""What a turn costs in work and memory once its history is cached."""

import gc
import json
import random
import tracemalloc

import pytest

from rotgauge.actions import reader as action_reader
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.wire import reader
from tests.builders import Dialogue, Session, filler
from tests.proxy.harness import proxied

RULES = "Never run `git push --force`. Run `pytest` before every commit."


def step(session, dialogue, number, rng):
    arguments = {"file_path": f"{number}.py", "content": filler(300, number)}
    name, arguments = ("Write", arguments) if number % 3 else ("Bash", {"command": f"cat {rng.random()}.py"})
    call = ToolCall(name, arguments, id=f"call_{rng.getrandbits(64):x}")
    if session:
        session.send(dialogue, Say(calls=(call,), id=call.id))
    else:
        dialogue.assistant(Say(calls=(call,), id=call.id))
    dialogue.result(call.id, f"{filler(500, number)} {rng.random()}")


def coding(seed, steps=60, api=Api.CHAT):
    rng, dialogue = random.Random(seed), Dialogue(api, RULES, tools=["Bash", "Write"]).user(f"Do task {seed}.")
    for number in range(steps):
        step(None, dialogue, number, rng)
    return dialogue, rng


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or function(*given))
    return calls


@pytest.mark.parametrize("shadow", [(), ("trim", "remind", "mark-failures", "ledger")])
def test_later_turns_leave_the_old_messages_unparsed(monkeypatch, shadow):
    session, (dialogue, rng) = Session(shadow=shadow), coding(1, 150)
    step(session, dialogue, 150, rng)
    parsed = counted(monkeypatch, reader, "_message")
    for number in range(151, 171):
        step(session, dialogue, number, rng)
    assert 2 * 20 <= len(parsed) < 8 * 20


def test_a_reply_is_not_read_for_actions_again_as_history(monkeypatch):
    session, (dialogue, rng) = Session(), coding(1, 0)
    read = counted(monkeypatch, action_reader, "read_call")
    for number in range(8):
        step(session, dialogue, number, rng)
    assert len(read) == 8


def test_a_result_larger_than_the_cache_is_parsed_on_its_first_turns_only(monkeypatch):
    session, (dialogue, rng) = Session(cache_bytes=1_000_000), coding(1, 10)
    dialogue.tool("Bash", "row " * 500_000)
    for number in range(3):
        step(session, dialogue, number, rng)
    sizes, parse = [], reader._message
    monkeypatch.setattr(reader, "_message", lambda *given: sizes.append(len(given[1])) or parse(*given))
    for number in range(3, 20):
        step(session, dialogue, number, rng)
    assert 0 < max(sizes) < 10_000


def test_a_conversation_keeps_far_less_than_its_text_and_about_what_the_cache_says():
    session, fleet = Session(), [coding(seed, 100) for seed in range(4)]
    step(session, fleet[0][0], 100, fleet[0][1])
    weighed = session.engine.cache_stats().bytes
    tracemalloc.start()
    try:
        for dialogue, _ in fleet[1:]:
            session.send(dialogue, keep=False)
        session.records, session.report, session.forwarded = [], None, None
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < sum(len(dialogue.encode()) for dialogue, _ in fleet[1:]) / 2
    assert 0.5 < held / (session.engine.cache_stats().bytes - weighed) < 1.5


def test_thirty_long_chains_stay_whole():
    session, latest = Session(), dict.fromkeys(range(30))
    words = "word " * 31_000
    for turn in range(3):
        for chain, before in latest.items():
            fields = {"previous_response_id": f"resp_{before}"} if before else {}
            latest[chain] = f"{chain}_{turn}"
            dialogue = Dialogue(Api.RESPONSES, **fields).result(f"call_{chain}_{turn}", words if turn < 2 else "done")
            session.send(dialogue, Say("OK", id=latest[chain]))
    assert [(record.turn, record.partial) for record in session.records[-30:]] == [(3, False)] * 30
    assert session.records[-1].tokens.estimated > 62_000


def test_the_proxy_counts_hits_misses_and_bytes(tmp_path):
    dialogue, rng = coding(1, 10)
    with proxied(tmp_path, cache_bytes=5_000_000) as proxy:
        assert proxy.count("cache_capacity_bytes") == 5_000_000
        for number in range(3):
            step(None, dialogue, number, rng)
            proxy.send(body=json.dumps(dialogue.body()).encode())
            proxy.records()
        assert [proxy.count("cache_lookups_total", result=result) for result in ("hit", "miss")] == [2, 1]
        assert 10_000 < proxy.count("cache_bytes") < 5_000_000
