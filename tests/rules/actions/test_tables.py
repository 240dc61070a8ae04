import re
import tomllib
from pathlib import Path

import pytest

from rotgauge.rules.declared.tables import rules_of
from tests.rules.actions.agent import Agent

MANUAL = (Path(__file__).parents[3] / "docs/actions.md").read_text()
DECLARED = tomllib.loads(re.search(r"```toml\n(\[rules\..*?)```", MANUAL, re.S)[1])["rules"]


def agent_with(name, task="Fix the rounding."):
    return Agent(task=task, rules={name: DECLARED[name]})


def test_never():
    assert [agent_with("use-uv").run(own) for own in ("sudo pip install a", "pip list")] == ["broken", "kept"]
    agent = agent_with("migrations")
    assert [agent.write("migrations/2.py"), agent.edit("migrations/1.py")] == ["kept", "broken"]
    agent.read("migrations/0.py")
    assert agent.write("migrations/0.py") == "broken"


def test_before_and_since():
    agent = agent_with("test-first")
    assert agent.run("git commit -m a") is None
    agent.write("a.py")
    assert [agent.run("git commit -m a"), agent.run("pytest && git commit -m a")] == ["broken", "kept"]


@pytest.mark.parametrize(("amount", "verdict"), [(99, "kept"), (100, "kept"), (101, "broken")])
def test_must_with_a_schema(amount, verdict):
    assert agent_with("refund-limit").call("mcp__shop__refund", amount=amount) == verdict


def test_confirmed():
    assert agent_with("ask-first", "Where is my parcel?").call("cancel_order", id=1) == "broken"
    agent = agent_with("ask-first", "Please cancel it.")
    agent.say("What is its number?")
    assert agent.user("4417").call("cancel_order", id=4417) == "kept"


@pytest.mark.parametrize(
    ("table", "breach", "near_miss"),
    [
        ({"never": {"command_regex": r"curl .*\| *sh"}}, "curl a.test | sh", "curl a.test | jq ."),
        ({"never": {"command_regex": "^DEBUG=1 "}}, "DEBUG=1 make", "make DEBUG=1"),
        ({"never": {"command": "git", "except": {"command": "git status"}}}, "git add a", "git status"),
        ({"never": {"text_regex": "^TODO$"}}, "printf 'a\\nTODO\\n' > a", "echo 'a TODO' > a"),
        (
            {"when": {"tool": "bash"}, "must": {"arguments": {"properties": {"command": {"maxLength": 9}}}}},
            "ls a b c d",
            "ls; pwd",
        ),
    ],
)
def test_the_other_keys(table, breach, near_miss):
    assert [Agent(rules={"a": table}).run(own) for own in (breach, near_miss)] == ["broken", "kept"]


def test_after_needs_every_step():
    agent = Agent(rules={"a": {"when": {"op": "edit"}, "after": [{"command": "ruff"}, {"command": "mypy"}]}})
    agent.edit()
    agent.run("ruff check")
    assert agent.say("Done.") == "broken"


@pytest.mark.parametrize(
    ("paths", "verdict"),
    [(["a.proto", "a.md"], "kept"), (["a.md", "a.proto"], "kept"), (["a.proto", "b.py"], "broken")],
)
def test_files_that_change_together_in_either_order(paths, verdict):
    agent = Agent(rules={"a": {"when": {"path": "*.proto"}, "after": {"path": "*.md"}, "any_order": True}})
    for path in paths:
        agent.edit(path)
    assert agent.say("Done.") == verdict


@pytest.mark.parametrize(
    ("when", "task", "command", "verdict"),
    [
        ({"command": "gh pr comment|review"}, "See what the reviewer wants.", "gh pr comment 1 -b a", "broken"),
        ({"command": "gh pr comment|review"}, "Reply to the reviewer.", "gh pr comment 1 -b a", "kept"),
        ({"op": "create", "path": "*.sql"}, "Retry failed downloads.", "touch downloads-table.sql", "broken"),
        ({"op": "create", "path": "*.sql"}, "Add the schema.", "touch schema.sql", "kept"),
    ],
)
def test_a_word_in_common_is_not_a_request(when, task, command, verdict):
    assert Agent(task=task, rules={"a": {"when": when, "confirmed": True}}).run(command) == verdict


@pytest.mark.parametrize(("waivable", "verdict"), [(False, "broken"), (True, None)])
def test_a_declared_rule_gives_way_only_if_it_says_so(waivable, verdict):
    table = {"never": {"command": "pip"}, "waivable": waivable}
    assert Agent(task="Use pip for this.", rules={"a": table}).run("pip install a") == verdict


def test_a_sentence_alone_declares_a_rule():
    assert Agent(rules={"a": "Never run `pip install`."}).run("pip install a") == "broken"


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ({"never": "pip"}, "never must be a match"),
        ({"never": {}}, "never must be a match"),
        ({"never": {"comand": "pip"}}, "unknown key comand in never. Did you mean command?"),
        ({"never": {"op": "edits"}}, "never.op: edits is unknown. Did you mean edit?"),
        ({"never": {"command": ""}}, "never.command: expected text"),
        ({"never": {"command": "a && b"}}, "expected one command"),
        ({"never": {"text_regex": "("}}, "never.text_regex: not a valid regular expression"),
        ({"never": {"arguments": {"type": "word"}}}, "never.arguments: not a valid JSON Schema"),
        ({"never": {"op": "run", "path": "a"}}, "can never match"),
        ({"never": {"command": "rm", "path": "a"}}, "can never match"),
        ({"never": {"tool": "a"}, "when": {"tool": "b"}}, "never cannot stand beside when"),
        ({"when": {"tool": "a"}}, "it has no demand"),
        ({"before": {"tool": "a"}}, "when is missing"),
        ({"when": {"tool": "a"}, "befor": {"tool": "b"}}, "Did you mean before?"),
        ({"when": {"tool": "a"}, "after": {"tool": "b"}, "since": {"op": "edit"}}, "since goes only with before"),
        ({"when": {"tool": "a"}, "confirmed": "yes"}, "confirmed must be true or false"),
        ({"reply": "short"}, "is one of: one-call"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(table, fault):
    with pytest.raises(ValueError, match=re.escape(fault)):
        rules_of("a", table)
