import json
import random

import pytest
from msgspec import structs

from rotgauge import importers
from rotgauge.engine import Engine
from rotgauge.settings import Settings
from rotgauge.wire import reader

TURNS = 45
SETTINGS = Settings(usable_budget=3000)


def messages():
    chance = random.Random(1)
    yield {"role": "user", "content": "Fix the basket. Never run `pip install`."}
    for step in range(TURNS):
        if step % 9 == 8:
            yield {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm. " * 30}, text("Done.")]}
            yield {"role": "user", "content": f"What was in order A-{step - 7}11?"}
            continue
        command = chance.choice(["ls", "pip install rich", f"cat {step}.py"])
        call = {"type": "tool_use", "id": str(step), "name": "bash", "input": {"command": command}}
        yield {"role": "assistant", "content": [call]}
        output = f"Order A-{step}11 has socks. " * chance.randrange(1, 40)
        yield {"role": "user", "content": [{"type": "tool_result", "tool_use_id": str(step), "content": output}]}


def text(words):
    return {"type": "text", "text": words}


def claude_code():
    lines = [
        {"type": one["role"], "sessionId": "s", "uuid": str(at), "message": one | {"model": "claude-haiku-4-5"}}
        for at, one in enumerate(messages())
    ]
    lines[75]["parentUuid"] = "70"  # a rewind
    lines.insert(50, lines.pop(40) | {"uuid": "late"})  # a result that comes late
    return "\n".join(map(json.dumps, lines))


@pytest.fixture(params=["log", "unrolled"])
def log(request, tmp_path):
    whole = json.dumps({"model": "local", "system": "You fix bugs.", "messages": list(messages())})
    (tmp_path / "log").write_text(claude_code() if request.param == "log" else whole)
    return str(tmp_path / "log")


def records(exchanges, in_parts):
    engine = Engine(SETTINGS)
    for exchange in exchanges:
        inspection = engine.begin(engine.read(exchange.call, exchange.parts if in_parts else None))
        record = engine.finish(inspection, exchange.answer).record
        entries = [structs.replace(entry, message=entry.message.digest) for entry in inspection.turn.entries]
        yield record.turn, record.tokens, record.findings, record.rules, inspection.turn.request_bytes, entries


def test_a_log_in_parts_gives_the_records_of_its_whole_requests(log):
    whole = list(records(importers.read(log, pytest.fail, unroll=True), in_parts=False))
    assert list(records(importers.read_in_parts(log, pytest.fail, unroll=True), in_parts=True)) == whole
    assert {"rule-broken", "over-budget"} <= {finding.code for turn in whole for finding in turn[2]}


def test_each_message_of_a_growing_log_is_parsed_once(tmp_path, monkeypatch):
    (tmp_path / "log").write_text(json.dumps({"messages": list(messages())}))
    parsed, parse = [], reader._message
    monkeypatch.setattr(reader, "_message", lambda *given: parsed.append(given[1]) or parse(*given))
    list(records(importers.read_in_parts(str(tmp_path / "log"), pytest.fail, unroll=True), in_parts=True))
    assert len(parsed) == len(list(messages()))
