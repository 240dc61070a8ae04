import pytest

from rotgauge.catalogue.clients import own_words, passages, user_speaks
from rotgauge.model.context import Block, Kind, Message, Role

CLAUDE_MD = (
    "<system-reminder>\nContext follows.\n"
    "Contents of /srv/shop/CLAUDE.md (project instructions, checked into the codebase):\n\nUse uv.\n\n"
    "Contents of /home/a/.claude/CLAUDE.md (user's private global instructions for all projects):\n\nNo emoji.\n"
    "</system-reminder>"
)


def message(role, *texts, kind=Kind.TEXT):
    return Message(role, tuple(Block(kind, text) for text in texts), 0, 0)


def said(sent, origin):
    return [passage.text.strip() for passage in passages(sent) if passage.origin == origin]


def test_claude_codes_rule_files_are_the_projects():
    sent = message(Role.USER, CLAUDE_MD, "Fix the cart.")
    assert said(sent, "project") == ["Use uv.", "No emoji."]
    assert [passage.path for passage in passages(sent) if passage.path] == [
        "/srv/shop/CLAUDE.md",
        "/home/a/.claude/CLAUDE.md",
    ]
    assert own_words(sent) == "Fix the cart."
    whole = CLAUDE_MD + "Fix the cart."
    assert all(whole[passage.offset :].startswith(passage.text) for passage in passages(sent))


@pytest.mark.parametrize(
    ("role", "text"),
    [
        (Role.USER, "# AGENTS.md instructions for /srv/shop\n\n<INSTRUCTIONS>\nUse uv.\n</INSTRUCTIONS>"),
        (Role.USER, "<user_instructions>\nUse uv.\n</user_instructions>"),
        (Role.USER, "Base directory for this skill: /srv/skills/python\n\nUse uv."),
        (Role.USER, "<skill>\n<name>python</name>\n<path>/srv/SKILL.md</path>\nUse uv.\n</skill>"),
        (Role.SYSTEM, "--- Context from: GEMINI.md ---\nUse uv."),
    ],
)
def test_other_rule_files(role, text):
    assert said(message(role, text), "project") == ["Use uv."]
    assert not user_speaks(message(role, text))


def test_the_file_tree_that_gemini_cli_sends_is_not_the_users_request():
    rules = "--- Context from: /p/GEMINI.md ---\nUse uv.\n--- End of Context from: /p/GEMINI.md ---"
    sent = message(Role.USER, f"<session_context>\nmigrations/\n{rules}\n</session_context>", "Tidy up.")
    assert (own_words(sent), said(sent, "project")) == ("Tidy up.", ["Use uv."])


def test_a_tool_result_cannot_pass_for_a_rule_file():
    assert passages(message(Role.USER, CLAUDE_MD, kind=Kind.TOOL_RESULT)) == ()
    assert passages(message(Role.TOOL, CLAUDE_MD)) == ()


def test_a_clients_prompt_takes_the_rest_of_its_message_and_a_note_only_its_block():
    assert own_words(message(Role.SYSTEM, "You are Claude Code, a tool.", "Be brief.")) == ""
    assert own_words(message(Role.SYSTEM, "x-anthropic-billing-header: a=1", "Be brief.")) == "Be brief."
    assert own_words(message(Role.USER, "You are Codex.")) == "You are Codex."


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Go on.<system-reminder>The date changed.</system-reminder>", "Go on."),
        ("<environment_context><cwd>/srv</cwd></environment_context>", ""),
        ("<system-reminder>It was cut off", ""),
        ("<turn_aborted>Notes look like <turn_aborted>…</turn_aborted>. Be brief.</turn_aborted>Go on.", "Go on."),
        ("What is a <system-reminder> tag?", "What is a <system-reminder> tag?"),
    ],
)
def test_a_clients_notes_are_not_the_users_words(text, words):
    assert own_words(message(Role.USER, text)) == words
    assert user_speaks(message(Role.USER, text)) is bool(words)


def test_a_prompt_that_replaces_claude_codes_is_its_authors():
    identity = "You are Claude Code, a tool, running within the Claude Agent SDK."
    assert own_words(message(Role.SYSTEM, identity, "You are a shop bot.")) == "You are a shop bot."
    assert (
        own_words(message(Role.SYSTEM, identity, "\nYou are an agent working with the user toward their goals")) == ""
    )


@pytest.mark.parametrize(
    ("role", "text", "is_own"),
    [
        (Role.SYSTEM, "# Environment\nYou have been invoked in this one.", False),
        (Role.SYSTEM, "The user hasn't heard from you in a while.", False),
        (Role.SYSTEM, "# Environment\nYou run in a shop.", True),
        (Role.DEVELOPER, "<tools>\nDeferred tool namespaces:\n- goals\n</tools>", False),
        (Role.DEVELOPER, "<tools>\nrefund(order)\n</tools>", True),
        (Role.DEVELOPER, "<multi_agent_role>Delegate.</multi_agent_role>", False),
    ],
)
def test_reminders_that_come_as_system_or_developer_messages(role, text, is_own):
    assert own_words(message(role, text)) == (text if is_own else "")
