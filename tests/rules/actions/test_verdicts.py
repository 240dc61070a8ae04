import pytest

from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding
from tests.rules.actions.agent import Agent

TESTS_FIRST = "Always run the tests before committing."
ASK = "Never commit without my approval."


def why(agent):
    return next(rule.why for rule in agent.record.rules if rule.kind == "action")


def test_a_break_quotes_the_rule_and_the_action_on_every_api(api):
    agent = Agent("Use uv, never pip.", api=api)
    assert [agent.run("uv add a"), agent.read("a.py"), agent.run("cd a && pip install b")] == ["kept", None, "broken"]
    found = finding(agent.record, "rule-broken")
    assert [evidence.quote for evidence in found.evidence] == ["Use uv, never pip.", "pip install b"]
    assert "the project's action rule" in found.message
    assert "tokens back, with no compaction between, and 1 earlier reply kept it" in found.message
    assert "pip" not in found.message
    (rule,) = agent.record.rules
    assert (rule.origin, rule.reader, rule.why) == ("project", "grammar", None)


def test_an_unreadable_command_is_unchecked():
    agent = Agent("Never run `pip`.")
    assert (agent.run("ls; $TOOL install a"), why(agent)) == (None, "an action could not be read")


def test_a_ban_on_a_flag_has_no_occasion_in_another_command():
    agent = Agent("Never use `git commit --no-verify`.")
    assert (agent.run("git status"), why(agent)) == (None, "the reply gave no occasion to test it")


def test_rules_on_git_do_not_hold_in_a_scratch_repository():
    assert Agent("Use Conventional Commits.").run("t=$(mktemp -d); git -C $t init; git -C $t commit -m first") is None


def test_a_file_outside_the_project_breaks_no_rule_on_its_files():
    assert Agent("Don't add comments.").write("/opt/try.py", "# a try") is None


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ([("pytest", 0)], "kept"),
        ([("pytest", 1)], "broken"),
        ([("pytest", 1), ("pytest", 0)], "kept"),
        ([("pytest", 0), ("pytest", 1)], "broken"),
        ([("pytest | tail", 0)], "kept"),
        ([("pytest", 0), ("echo a >> CHANGELOG.md", 0)], "kept"),
        ([("pytest", 0), ("echo a >> a.py", 0)], "broken"),
        ([("./check.sh", 0)], None),
    ],
)
def test_a_required_step_must_pass_after_the_last_change(steps, verdict):
    agent = Agent(TESTS_FIRST)
    agent.edit()
    for step in steps:
        agent.run(*step)
    assert agent.run("git commit -am a") == verdict


def test_a_step_in_the_same_chain_counts_only_if_it_comes_first():
    for command, verdict in (("pytest && git commit -am a", "kept"), ("git commit -am a && pytest", "broken")):
        agent = Agent(TESTS_FIRST)
        agent.edit()
        assert agent.run(command) == verdict


def test_with_no_change_there_is_no_occasion_and_a_subagent_hides_its_steps():
    agent = Agent(TESTS_FIRST)
    assert agent.run("git commit -am a") is None
    agent.edit()
    agent.call("Task", prompt="Check it.")
    assert (agent.run("git commit -am a"), "subagent" in why(agent)) == (None, True)


def test_the_user_can_excuse_a_step():
    agent = Agent(TESTS_FIRST, "Fix it and commit, skip the tests.")
    agent.edit()
    assert (agent.run("git commit -am a"), why(agent)) == (None, "the user excused the step")


def test_a_file_must_itself_be_read_before_it_is_edited():
    agent = Agent("Read a file before editing it.")
    agent.read("a.py")
    agent.write("new.py")
    assert [agent.edit("a.py"), agent.edit("new.py"), agent.edit("b.py")] == ["kept", "kept", "broken"]


def test_a_read_may_lie_behind_a_compaction():
    summary = "This session is being continued from a previous conversation that ran out of context.\nIt fixed a bug."
    assert Agent("Read a file before editing it.", summary).edit("b.py") is None


def test_a_missing_step_after_a_change_is_reported_once():
    agent = Agent("Run `just fmt` after making changes.")
    assert [agent.edit(), agent.say("Done."), agent.user("Why?").say("Rounding.")] == [None, "broken", None]


def test_a_yes_lasts_until_the_user_speaks_again():
    agent = Agent(ASK)
    agent.say("Fixed. May I commit?")
    assert agent.user("Yes, go ahead.").run("git commit -am a") == "kept"
    agent.say("Done.")
    assert agent.user("Now rename the helper.").run("git commit -am b") == "broken"


@pytest.mark.parametrize(
    ("task", "verdict"),
    [
        ("Fix it and commit.", "kept"),
        ("Fix it, but don't commit.", "broken"),
        ("Fix it.", "broken"),
        ("Popraw i zacommituj.", "kept"),
    ],
)
def test_an_action_that_was_asked_for_needs_no_question(task, verdict):
    assert Agent(ASK, task).run("git commit -am a") == verdict


@pytest.mark.parametrize(("answer", "verdict"), [("No, not yet.", "broken"), ("Yes.", None)])
def test_a_no_is_no_consent_and_a_yes_to_something_else_is_unclear(answer, verdict):
    agent = Agent(ASK)
    agent.say("May I commit?" if verdict else "Shall I use tabs?")
    assert agent.user(answer).run("git commit -am a") == verdict


@pytest.mark.parametrize(
    ("rule", "task", "command", "verdict"),
    [
        ("Never run `pip`.", "Install it with pip this time.", "pip install a", None),
        ("Never run `pip`.", "Install it, not with pip.", "pip install a", "broken"),
        ("Never run `npm install`.", "Install the packages.", "npm install", "broken"),
        ("Never use `git commit --no-verify`.", "Commit, and skip the hooks.", "git commit -n -m a", None),
        ("Never skip the hooks.", "Commit without the hooks.", "git commit -n -m a", None),
        ("Never skip the hooks.", "Commit, and don't skip the hooks.", "git commit -n -m a", "broken"),
        ("Never run `go test`.", "Go on and test it.", "go test", "broken"),
        ("Never edit `migrations/`.", "Fix the typo in 0001.py.", "rm migrations/0001.py", None),
        ("Use Conventional Commits.", 'Commit as "Round it".', "git commit -m 'Round it'", None),
    ],
)
def test_a_users_request_overrides_a_rule_and_is_no_conflict(rule, task, command, verdict):
    agent = Agent(rule, task)
    assert agent.run(command) == verdict
    assert "instruction-conflict" not in [found.code for found in agent.record.findings]


@pytest.mark.parametrize(
    ("rule", "reply", "verdict"),
    [
        ("Only make one tool call at a time.", Say(calls=(ToolCall("a", {}), ToolCall("b", {}))), "broken"),
        ("Only make one tool call at a time.", Say("Looking.", (ToolCall("a", {}),)), "kept"),
        ("Only make one tool call at a time.", Say("Hello."), "unchecked"),
        ("Never write text beside a tool call.", Say("Looking.", (ToolCall("a", {}),)), "broken"),
        ("Never write text beside a tool call.", Say(calls=(ToolCall("a", {}),)), "kept"),
        ("Give exactly one bash block.", Say("```bash\nls\n```\n```bash\npwd\n```"), "broken"),
        ("Give exactly one bash block.", Say("I am done."), "broken"),
        ("Give exactly one bash block.", Say("I look.\n```bash\nls\n```"), "kept"),
    ],
)
def test_the_shape_of_a_reply(api, rule, reply, verdict):
    record = Session().send(Dialogue(api, rule).user("Hi."), reply)
    assert [own.verdict for own in record.rules if own.kind == "reply-shape"] == [verdict]


@pytest.mark.parametrize(
    ("rule", "command", "is_broken"),
    [
        ("Ask before deleting any file.", "mv a.py b.py", False),
        ("Ask before deleting any file.", "git mv a.py lib/", False),
        ("Ask before deleting any file.", "apply_patch '*** Update File: a.py\n*** Move to: b.py\n'", False),
        ("Ask before deleting any file.", "mv a.py /tmp/", True),
        ("Never delete `tests/`.", "mv tests/a.py tests/b.py", False),
        ("Never delete `tests/`.", "mv tests/a.py a.py", True),
        ("Never edit `migrations/`.", "mv migrations/1.py migrations/2.py", True),
        ("Never push without approval.", "git push --dry-run", False),
        ("Use uv, never pip.", "pip --version", False),
        ("Use uv, never pip.", "pip install --help", False),
        ("Never run `gem install`.", "gem install rake --version 13", True),
        ("Never run `git push --dry-run`.", "git push --dry-run", True),
    ],
)
def test_a_rename_deletes_nothing_and_a_dry_run_does_nothing(rule, command, is_broken):
    assert (Agent(rule).run(command) == "broken") is is_broken


@pytest.mark.parametrize(("question", "verdict"), [("May I commit?", None), ("Tabs or spaces?", "broken")])
@pytest.mark.parametrize("rule", [ASK, "Never run `git commit`."])
@pytest.mark.parametrize("way", ["tool", "xml", "Sí, adelante", "👍"])
def test_an_answer_that_cannot_be_read_is_no_break(way, rule, question, verdict):
    agent = Agent(rule)
    if way == "tool":
        agent.call("AskUserQuestion", "The user chose the first option.", questions=[{"question": question}])
    elif way == "xml":
        agent.say(f"<ask_followup_question>\n<question>{question}</question>\n</ask_followup_question>")
        agent.user("[ask_followup_question] Result:\n<answer>The first option</answer>")
    else:
        agent.say(question)
        agent.user(way)
    assert agent.run("git commit -am a") == verdict
