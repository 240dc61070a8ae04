"""What `explain` sends to the upstream."""

import json
from pathlib import Path

import pytest

from rotgauge.scripted import ScriptedUpstream

RULE = 'Begin every reply with "ACK:".'
QUESTION = {"role": "user", "content": "Check order 17."}
REQUEST = {"model": "claude-opus-4-8", "max_tokens": 100, "system": RULE, "messages": [QUESTION]}


@pytest.fixture
def explain(rotgauge):
    def run(*lines):
        Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
        with ScriptedUpstream(lambda _: "Checked.") as upstream:
            result = rotgauge("explain", "log.jsonl", "--upstream", upstream.url, "--yes", "--samples", "2")
        return result, upstream.received

    return run


def test_no_replay_holds_a_tool_that_the_history_gave_the_provider(explain):
    tool = {"type": "tool_definition", "definition": {"type": "code_execution_20260120", "name": "code_execution"}}
    own = [{"type": "browser_toolset_20260801"}, {"type": "wait_20261101", "name": "wait"}]
    added = {"role": "system", "content": [{"type": "tool_addition", "tool": tool}]}
    result, received = explain(REQUEST | {"tools": own, "messages": [QUESTION, added]})
    assert "Tools that the provider runs are left out" in result.stdout
    assert received
    assert all(sent.body["tools"] == own and b"code_execution" not in sent.raw for sent in received)


def test_a_tool_of_an_unknown_type_stops_it_before_any_request(explain):
    result, received = explain(REQUEST | {"tools": [{"type": "drone_20270101"}]})
    assert (result.exit_code, received) == (2, [])
    assert "unknown type 'drone'" in result.stderr


def test_a_beta_feature_is_sent_with_its_header(explain):
    _, received = explain(REQUEST | {"context_management": {"edits": [{"type": "clear_thinking_20251015"}]}})
    assert {sent.headers["anthropic-beta"] for sent in received} == {"context-management-2025-06-27"}
