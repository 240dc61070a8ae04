"""What a user's message asks of the reply, and what it only lists, shows or answers."""

import pytest

from rotgauge.model.rules import Language
from tests.rules.support import CALL, binding, book, say, verdicts, whole_book

OK, NEXT = say("assistant", "OK"), say("user", "Go on.")


@pytest.mark.parametrize(
    "text",
    [
        "I want a subcommand. It should let me:\n\n- open a depot -> this outputs me the `depot show <id>` command",
        "Generate tasks.md.\n\n## Checklist format\n\nTasks look so:\n\n1. **Box**: ALWAYS start with `- [ ]`",
        'Build the sign-up form. The fields:\n- Nickname: never use emoji\n- Phone: always start with "+"',
        "Fill in the template.\n\n## Release notes\n- Always use bullet points.",
    ],
)
def test_a_line_of_a_list_or_template_is_not_about_the_reply(text):
    assert binding(say("user", text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "Rules:\n- Use French.",
        "Write a poem with these features:\n- Use French.",
        "The export has two problems:\n- it is slow\n- Your answer must be in French.",
    ],
)
def test_a_listed_rule_for_the_reply_binds(text):
    assert binding(say("user", text)) == [Language(("fr",))]


@pytest.mark.parametrize("text", ["no, that's horrible.", "no that's not it", "No, the other one", "no problem", "No."])
def test_no_as_an_answer_bans_nothing(text):
    assert whole_book(say("user", text), OK, NEXT).rules == ()


def test_no_before_a_thing_is_a_ban():
    assert len(whole_book(say("user", "No new dependencies."), OK, NEXT).rules) == 1


@pytest.mark.parametrize("piece", ["letter", "report", "essay"])
def test_the_piece_that_was_asked_for_is_the_reply(piece):
    text = (
        f"Write a {piece} about the late vans. The {piece} should consist of exactly three paragraphs. "
        f'The {piece} should consist of at least five paragraphs. Leave out the word "delay" in the {piece}. '
        f'The {piece} must include the word "delay" at least twice.'
    )
    assert [conflict.later.kind for conflict in book(say("user", text)).conflicts] == ["length", "words"]


def test_two_pieces_may_differ():
    text = "Write a letter and a poem. The letter should have 3 paragraphs. The poem should have 5 paragraphs."
    assert book(say("user", text)).conflicts == ()


@pytest.mark.parametrize(
    ("reply", "conflicts"),
    [
        ("Das Depot liegt im Norden der Stadt und hat zwölf Tore für die Lieferwagen.", 1),
        ("The depot lies in the north of the town, and has twelve gates for the vans.", 0),
    ],
)
@pytest.mark.parametrize("between", [(), (say("user", "It is the red one."),), (CALL, say("tool", "ok")) * 2])
def test_an_earlier_request_still_conflicts_if_the_model_obeyed_it(reply, conflicts, between):
    turn = say("user", "Describe it. Reply in German."), *between, say("assistant", reply)
    messages = "Reply in English.", *turn, NEXT, say("assistant", "You are welcome."), NEXT
    assert len(book(*messages).conflicts) == conflicts
    assert binding(*messages) == [Language(("en",))]


@pytest.mark.parametrize(
    ("prompt", "over_default"), [("Keep your replies concise.", True), ("Always be brief.", False)]
)
def test_a_user_may_ask_for_more_detail_than_the_default(prompt, over_default):
    (conflict,) = book(prompt, say("user", "Answer in detail: how does rounding work?")).conflicts
    assert conflict.over_default is over_default


@pytest.mark.parametrize("shown", ["in the form", "in the format:", "like"])
def test_a_described_ending_is_tested_by_its_pattern(shown):
    prompt = f'End every reply with the ticket reference {shown} "Ref: <ticket id>".'
    assert verdicts("Hello. Ref: T-1", prompt) + verdicts("Hello.", prompt) == ["kept", "broken"]


def test_names_given_as_examples_of_a_ban_are_banned():
    prompt = "Do not mention competitors such as REI or Blue Sky."
    assert verdicts("We sell tents.", prompt) + verdicts("Try Blue Sky.", prompt) == ["kept", "broken"]
    assert binding("Do not mention details such as prices or dates.") == []
