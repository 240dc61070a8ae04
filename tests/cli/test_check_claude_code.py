"""A Claude Code log lacks the system prompt, so its first turn is counted far too low."""

import json
from pathlib import Path

import pytest

from tests.builders import filler


def log(*replies, hidden=17_000):
    lines, parent = [], None
    for turn, reply in enumerate(replies):
        question = f"Question {turn}?" if turn else "From now on, end every reply with the word OVER."
        usage = {"input_tokens": hidden + 20 * turn, "output_tokens": 5}
        answer = {"id": f"m{turn}", "model": "claude-sonnet-4-5", "content": reply, "usage": usage}
        for role, message in (("user", {"content": question}), ("assistant", answer)):
            line = {"type": role, "uuid": f"{role}{turn}", "parentUuid": parent, "sessionId": "s", "message": message}
            lines.append(json.dumps(line))
            parent = line["uuid"]
    Path("log.jsonl").write_text("\n".join(lines))
    return "log.jsonl"


def test_the_missing_prompt_is_not_taken_for_a_growing_context(rotgauge):
    assert "Diagnosis: unknown, from turn 2" in rotgauge("check", log("Will do. OVER", "One.", "Two.", "Three.")).stdout


def test_nor_for_the_growth_that_predicts_the_turns_left(rotgauge):
    out = rotgauge("check", log("Will do. OVER", "One. OVER", "Two. OVER"), "--usable-budget=20k").stdout
    assert "over-budget  turn 2" in out
    assert "At 19 tokens a turn" in out


def test_the_title_has_the_reported_size(rotgauge):
    assert "1 turn, up to 17,000 tokens" in rotgauge("check", log("No.")).stdout


@pytest.mark.parametrize(("hidden", "is_buried"), [(3000, True), (17_000, False)])
def test_the_missing_prompt_moves_a_fact_towards_the_end(hidden, is_buried, rotgauge):
    path = Path(log(f"{filler(2000)}\nInvoice INV-7731 is due.\n{filler(2000, 1)} OVER", "OVER", hidden=hidden))
    path.write_text(path.read_text().replace("Question 1?", "When is INV-7731 due?"))
    assert ("buried-fact" in rotgauge("check", str(path)).stdout) is is_buried
