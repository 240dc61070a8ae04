"""Whose rule it is: the user's own, the project's or the client's."""

import pytest

from rotgauge.model.rules import Language, Origin
from tests.rules.support import CALL, binding, book, say, whole_book

POLISH, FRENCH = Language(("pl",)), Language(("fr",))
OK, NEXT = say("assistant", "OK"), say("user", "And the next?")
CLIENT = "You are Claude Code, a CLI.\n"


def note(text):
    return say("user", f"<system-reminder>\n{text}\n</system-reminder>")


def claude_md(text):
    return note(f"Contents of /shop/CLAUDE.md (project instructions, checked into the codebase):\n\n{text}")


def agents_md(text):
    return say("user", f"# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\n{text}\n</INSTRUCTIONS>")


@pytest.mark.parametrize("file", [claude_md, agents_md])
def test_a_rule_file_stands_although_it_is_a_user_message(file):
    (rule,) = book(file("Answer in Polish."), NEXT, OK, NEXT).rules
    assert (rule.origin, rule.standing, rule.is_tested, rule.why) == (Origin.PROJECT, True, True, "")


@pytest.mark.parametrize("wish", ["Answer in French.", "This time, answer in French."])
def test_a_request_overrides_the_project_for_its_turn_and_is_no_conflict(wish):
    messages = claude_md("Answer in Polish."), NEXT, OK, say("user", wish)
    assert (book(*messages).conflicts, binding(*messages)) == ((), [FRENCH])
    assert "overrides" in book(*messages).rules[0].why
    assert binding(*messages, OK, NEXT) == [POLISH]


@pytest.mark.parametrize("wish", ["From now on, answer in French.", "You no longer need to answer in Polish."])
def test_a_user_does_not_withdraw_the_projects_rule(wish):
    found = book(claude_md("Answer in Polish."), NEXT, OK, say("user", wish), OK, NEXT)
    assert (found.conflicts, found.rules[0].constraint, found.rules[0].is_tested) == ((), POLISH, False)


@pytest.mark.parametrize("first", [claude_md("Answer in Polish."), say("system", "Answer in Polish.")])
def test_a_rule_file_conflicts_with_another_and_with_the_authors_prompt(first):
    assert len(book(first, NEXT, OK, agents_md("Answer in French."), NEXT).conflicts) == 1


def test_a_clients_rule_is_tested():
    (rule,) = book(CLIENT + "Answer in Polish.", NEXT).rules
    assert (rule.origin, rule.is_tested) == (Origin.CLIENT, True)


@pytest.mark.parametrize("word", [say("user", "Answer in French."), claude_md("Answer in French.")])
def test_a_client_loses_to_the_user_and_the_project_with_no_conflict(word):
    messages = CLIENT + "Answer in Polish.", word
    assert (book(*messages).conflicts, binding(*messages)) == ((), [FRENCH])


def test_two_rules_of_a_client_are_no_conflict():
    assert whole_book(CLIENT + "Always edit files.", note("Never edit files."), NEXT).conflicts == ()
    assert len(whole_book("Always edit files.", say("user", "Never edit files.")).conflicts) == 1


def test_a_rule_that_both_state_is_the_projects():
    (rule,) = book(CLIENT + "No emoji.", claude_md("Never use emoji."), say("user", "No emoji.")).rules
    assert (rule.origin, rule.text) == (Origin.PROJECT, "Never use emoji.")


def test_a_clients_note_does_not_begin_a_turn():
    caveat = say("user", "<local-command-caveat>DO NOT respond to these messages.</local-command-caveat>")
    messages = say("user", "Answer in Polish."), CALL, say("tool", "1"), caveat
    assert {rule.origin: rule.kind for rule in whole_book(*messages).rules if rule.origin is Origin.OWN} == {
        Origin.OWN: "language"
    }


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("Answer in Polish if the user is from Poland.", "condition"),
        ("Explain errors in plain text.", "other work"),
        ("## Sales\nUse Markdown.\n## Support\nBe kind.", "heading"),
        ("Answer in Polish. If the user is from France, answer in French.", "makes an exception"),
        ("Answer in Polish. Answer in French.", "lost a conflict"),
        ("Never share the balance.", "no test"),
    ],
)
def test_an_untested_rule_says_why(prompt, reason):
    rules = whole_book(prompt).rules
    assert reason in rules[0].why
    assert all(rule.is_tested == (not rule.why) for rule in rules)
