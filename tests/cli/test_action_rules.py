import json
import re
from pathlib import Path

import pytest

from tests.rules.actions.agent import Agent
from tests.rules.actions.test_reading import CODE, COMMANDS, STEPS

RULES = (
    "- Use uv, never pip.\n- Never edit files under migrations/.\n- Never force-push.\n- Always reply in English.\n"
    "- Never hard-code secrets.\n"
)


@pytest.fixture
def log(rotgauge):
    """A run whose requests lack the rule file."""
    agent = Agent()
    agent.run("uv add a")
    agent.run("pip install b")
    agent.edit()
    agent.say("The rounding is now correct for all the prices in the cart.")
    Path("log.json").write_text(json.dumps(agent.dialogue.body()))
    Path("CLAUDE.md").write_text(RULES)
    return ["check", "--unroll", "log.json"]


def verdicts(result):
    records = map(json.loads, result.stdout.splitlines())
    return [{rule["id"]: rule["verdict"] for rule in own["rules"] if rule["verdict"] != "unchecked"} for own in records]


def test_the_scorecard_counts_occasions_and_breaks(rotgauge, log):
    result = rotgauge(*log, "--rules", "CLAUDE.md")
    assert result.exit_code == 1
    assert re.search(r" 2 +1  turn 2 +Use uv, never pip\.", result.stdout)
    assert re.search(r" 1 +0  - +Never edit files under migrations/\.", result.stdout)
    assert "1 more rule had no occasion; at least 1 more rule cannot be tested" in result.stdout
    assert rotgauge(*log).exit_code == 0


def test_colour_codes_in_a_rule_file_change_nothing(rotgauge, log):
    commands = ((*log, "--rules", "CLAUDE.md"), ("rules", "CLAUDE.md"))
    plain = [rotgauge(*command).stdout for command in commands]
    Path("CLAUDE.md").write_text(re.sub(r"\w+", "\x1b[1;32m\\g<0>\x1b[0m", RULES))
    assert [rotgauge(*command).stdout for command in commands] == plain


def test_at_capture_metrics_no_rule_or_action_is_printed(rotgauge, log):
    result = rotgauge(*log, "--rules", "CLAUDE.md", "--capture", "metrics")
    assert (result.exit_code, "pip" in result.stdout) == (1, False)


@pytest.mark.parametrize(
    ("data", "fault"), [(None, "cannot read"), (b" \n", "is empty"), ("Żaden".encode("utf-16"), "is not UTF-8")]
)
def test_a_bad_rule_file_is_named(rotgauge, log, data, fault):
    if data:
        Path("bad.md").write_bytes(data)
    result = rotgauge(*log, "--rules", "bad.md")
    assert result.exit_code == 2
    assert all(words in result.stderr for words in ("flag --rules", "bad.md", fault))


def test_a_bad_declared_rule_is_named_with_its_line(rotgauge, log):
    Path("rotgauge.toml").write_text('\n[rules.uv]\nnever = { comand = "pip" }\n')
    result = rotgauge(*log)
    assert (result.exit_code, "rotgauge.toml:2: rules.uv: unknown key comand" in result.stderr) == (2, True)


def test_rules_says_in_plain_words_how_each_is_tested(rotgauge, log):
    listed = rotgauge("rules", "CLAUDE.md").stdout
    assert "5 instructions, 4 tested" in listed
    assert "-> broken by running `pip`; tested" in listed
    assert re.search(r"Never hard-code secrets\.\n +-> not tested: \w", listed)


def test_emitted_rules_give_the_same_verdicts(rotgauge, log):
    read = verdicts(rotgauge(*log, "--format", "jsonl", "--rules", "CLAUDE.md"))
    Path("rotgauge.toml").write_text(rotgauge("rules", "--emit", "CLAUDE.md").stdout)
    assert verdicts(rotgauge(*log, "--format", "jsonl")) == read
    assert [len(turn) for turn in read] == [1, 1, 1, 1]


def test_every_sort_of_rule_can_be_emitted(rotgauge):
    sentences = [rule for rule, *_ in (*COMMANDS, *CODE, *STEPS) if "\n" not in rule and "Conventional" not in rule]
    more = ["Only make one tool call at a time.", 'End every reply with "SOURCE: <name>".', "Reply in under 90 words."]
    Path("AGENTS.md").write_text("".join(f"- {sentence}\n" for sentence in (*sentences, *more)))
    emitted = rotgauge("rules", "--emit", "AGENTS.md").stdout
    assert "# No table" not in emitted
    assert all(words in emitted for words in ("one-call", "SOURCE: <name>", "waivable = true"))
