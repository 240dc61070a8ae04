import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, filler

PROMPT = "You work for Acme.\n- Keep replies under 100 words."
CLIENT = "You are Claude Code, a CLI. Branch: {}."
RULE_FILE = "<system-reminder>\nContents of /home/{}/CLAUDE.md (project instructions):\n{}\n</system-reminder>Fix it."


def version(system, user="Hello.", api=Api.CHAT):
    return Session().send(Dialogue(api, system).user(user)).prompt_version


def test_one_prompt_has_one_version_in_any_api_whatever_the_user_says(api):
    assert version(PROMPT, "Answer in French.", api) == version(PROMPT) != version(None)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Today is Monday, March 2, 2026.", "Today is Friday, December 25, 2026."),
        ("Date: 2026-03-02 (Monday)", "Date: 2026-12-25 (Friday)"),
        ("Now: 2026-03-02T09:15:00Z", "Now: 2027-11-30T23:01:59.123+01:00"),
        ("It is 9:05 AM on 2nd March 2026.", "It is 11:45 PM on 31st May 2026."),
        ("Mon Mar  2 09:15:00 2026", "Fri Dec 25 13:46:56 2026"),
        ("Today is Monday.", "Today is Tuesday."),
        ("Dziś jest 2 marca 2026.", "Dziś jest 25 grudnia 2026."),
        ("Сегодня 2 марта 2026.", "Сегодня 25 декабря 2026."),
        ("Run 123e4567-e89b-12d3-a456-426614174000", "Run 00000000-aaaa-bbbb-cccc-ddddeeeeffff"),
        ("Session ID: s_81x", "Session ID: s_22b"),
        ("Working directory: /home/ann/shop", "Working directory: /srv/ci/7"),
        ("Be  kind.\r\n", "Be kind."),
        (f"<context>{filler(100, 1)}</context>", f"<context>{filler(100, 2)}</context>"),
        ("Here is a summary of the conversation to date: tea", "Here is a summary of the conversation to date: rum"),
    ],
)
def test_what_changes_from_run_to_run_is_ignored(one, other):
    assert version(f"{PROMPT}\n{one}") == version(f"{PROMPT}\n{other}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Refund at most 100 USD.", "Refund at most 500 USD."),
        ("Use Python 3.11.2.", "Use Python 3.12.1."),
        ("Never deploy on Friday.", "Never deploy on Monday."),
        ("You may 2 times retry.", "You may 3 times retry."),
        ("Never guess.", "NEVER guess."),
    ],
)
def test_an_edit_is_another_version(one, other):
    assert version(f"{PROMPT}\n{one}") != version(f"{PROMPT}\n{other}")


def test_a_rule_file_counts_and_the_clients_text_does_not():
    first = version(CLIENT.format("main"), RULE_FILE.format("ann", "Use uv."))
    assert first == version(CLIENT.format("fix"), RULE_FILE.format("bob", "Use uv."))
    assert first != version(CLIENT.format("main"), RULE_FILE.format("ann", "Use pip."))


def test_skills_and_later_instructions_leave_the_version_as_it_is():
    session = Session()
    dialogue = Dialogue(system=PROMPT).user("Base directory for this skill: /p/.claude/skills/log\nWrite tersely.")
    session.send(dialogue)
    session.send(dialogue.add({"role": "system", "content": "Remember the limit."}).user("Go on."))
    assert {record.prompt_version for record in session.records} == {version(PROMPT)}


def test_instructions_that_only_the_provider_holds_have_no_version():
    dialogue = Dialogue(Api.RESPONSES, previous_response_id="resp_unseen").user("Go on.")
    assert Session().send(dialogue).prompt_version is None


@pytest.mark.parametrize(
    ("capture", "texts"),
    [
        ("metrics", [None, None]),
        ("evidence", [None, "Keep replies under 100 words."]),
        ("full", ["You work for Acme.", "Keep replies under 100 words."]),
    ],
)
def test_sentences_obey_the_capture_level(capture, texts):
    session = Session(capture=capture)
    session.send(Dialogue(system=PROMPT).user("Hello."))
    assert [sentence.text for sentence in session.report.instructions] == texts


def test_the_callers_key_is_masked_in_a_sentence():
    session, key = Session(capture="full"), "my-own-key-123456"
    session.send(Dialogue(system=f"The key is {key}.").user("Hello."), headers={"authorization": f"Bearer {key}"})
    (sentence,) = session.report.instructions
    assert sentence.text.startswith("The key is")
    assert key not in sentence.text
