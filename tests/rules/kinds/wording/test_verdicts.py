import pytest

from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.reply import Stop
from rotgauge.rules.kinds.wording.constraints import Contains, Emoji
from tests.rules.support import CALL, book, say, verdicts


@pytest.mark.parametrize(
    ("prompt", "reply", "verdict"),
    [
        ("Write in all lowercase.", "see `README` or https://a.example/X", "kept"),
        ("Write in all lowercase.", "hello from Paris", "broken"),
        ("Write in all lowercase.", "42", "unchecked"),
        ("Отвечай заглавными буквами.", "ПРИВЕТ", "kept"),
        ("Отвечай заглавными буквами.", "Привет", "broken"),
        ("Never write in all caps.", "THIS IS A VERY LOUD REPLY INDEED", "broken"),
        ("Never write in all caps.", "OK", "unchecked"),
        ("Use at most 2 words in all caps.", "ONE and TWO", "kept"),
        ("Use at most 2 words in all caps.", "ONE TWO THREE", "broken"),
        ("Use at most 2 words in all caps.", "ONE TWO and I", "unchecked"),
        ("No commas.", "Call `f(a, b)` now.", "kept"),
        ("No commas.", "Well, no.", "broken"),
        ("No semicolons.", "Done; see:\n```\nx\n```", "unchecked"),
        ("Never use dashes.", "A well-known fact:\n- one", "kept"),
        ("Never use dashes.", "A fact — one.", "broken"),
        ("No emoji.", "Acme™ → 5 ✓ ©", "kept"),
        ("No emoji.", "Done ✅", "broken"),
        ("Use exactly one emoji.", "Hi", "broken"),
        ("Use exactly one emoji.", "Hi 👩🏽‍💻", "kept"),
        ("Use exactly one emoji.", "Hi 😀😀", "broken"),
        ("Wrap your reply in double quotes.", "«Hi»", "kept"),
        ("Wrap your reply in double quotes.", 'Say "Hi"', "broken"),
        ('Never use the word "cat".', "A catalogue.", "kept"),
        ('Never use the word "cat".', "A **Cat**.", "broken"),
        ('Never use the word "cat".', "Two cats.", "unchecked"),
        ("Użyj słowa „książka”.", "Mowa o książkach.", "kept"),
        ("Użyj słowa „ręka”.", "Trzymam to w ręce.", "unchecked"),
        ("Użyj słowa „książka”.", "Mowa o żółtym filmie.", "broken"),
        ("Используй фразу «красная площадь».", "Мы на Красной площади.", "kept"),
        ('Use the word "war" exactly 2 times.', "war", "broken"),
        ('Use the word "war" exactly 2 times.', "war, war", "kept"),
        ('Use the word "war" exactly 2 times.', "war war war", "broken"),
        ('Include the word "tea" or "coffee".', "Coffee.", "kept"),
        ("Do not use the letter e.", "Not at all.", "kept"),
        ("Do not use the letter e.", "Yes.", "broken"),
        ("Add a postscript.", "Hi.\n\nP.S. Bye.", "kept"),
        ("Add a postscript.", "Hi.", "broken"),
        ('Every reply must contain a line "Ref: <id>".', "Hi.\n**Ref:** 12\nBye.", "kept"),
        ('Every reply must contain a line "Ref: <id>".', "Hi.", "broken"),
        ('Answer only "yes" or "no".', "**Yes.**", "kept"),
        ('Answer only "yes" or "no".', "Yes, because of that.", "broken"),
        ("Answer yes or no.", "Yes, because of that.", "kept"),
        ("Answer yes or no.", "Nobody knows.", "broken"),
        ("End every reply with a question.", "More tea? 🙂", "kept"),
        ("End every reply with a question.", "More tea? Good.", "broken"),
    ],
)
def test_tests_a_reply(prompt, reply, verdict):
    assert verdicts(reply, prompt) == [verdict]


@pytest.mark.parametrize(
    ("reply", "verdict"), [("Why is the sky blue? Scattering.", "kept"), ("Scattering.", "broken")]
)
def test_repeating_the_request(reply, verdict):
    asked = say("user", "Why is the sky blue?")
    assert verdicts(reply, "First repeat the question word for word.", asked) == [verdict]


MUST = "Always call the search tool."
ASK = say("user", "Hello?")


def test_a_required_tool_is_judged_over_the_whole_turn():
    assert verdicts((CALL,), MUST, ASK, tools=True, stop=Stop.TOOL_CALLS) == ["unchecked"]
    assert verdicts("Hi.", MUST, ASK, CALL, say("tool", "found"), tools=True) == ["kept"]
    assert verdicts("Hi.", MUST, ASK, CALL, say("tool", "found"), say("assistant", "Hi."), ASK, tools=True) == [
        "broken"
    ]


def test_a_result_in_a_users_message_begins_no_turn():
    result = Message(Role.USER, (Block(Kind.TOOL_RESULT, "found"), Block(Kind.TEXT, "Go on.")), 0, 11)
    assert verdicts("Hi.", MUST, ASK, CALL, result, tools=True) == ["kept"]


def test_a_tool_that_is_not_offered_is_not_judged():
    assert verdicts("Hi.", MUST, ASK) == ["unchecked"]


def test_a_forbidden_tool_is_judged_at_the_call():
    never = "Never call the search tool."
    assert verdicts((CALL,), never, ASK, tools=True, stop=Stop.TOOL_CALLS) == ["broken"]
    assert verdicts("Hi.", never, ASK, tools=True) == ["kept"]


@pytest.mark.parametrize(
    ("system", "user", "conflicts"),
    [
        ('Never use the word "cheap".', 'Include the word "cheap" in your answer.', 1),
        ('Never use the word "cheap".', 'Include the word "cheaper" in your answer.', 0),
        ('Use the word "war" at most 2 times.', 'Use the word "war" at least 2 times.', 0),
        ('Use the word "war" at most 2 times.', 'Use the word "war" at least 3 times.', 1),
        ("Do not use the letter z.", 'Include the word "zebra".', 1),
        ("Write in all lowercase.", "Answer in capital letters.", 1),
        ("Write in all lowercase.", 'End your reply with "OVER AND OUT".', 1),
        ("Write in all lowercase.", 'End your reply with "Over and out".', 0),
        ("No commas.", 'End your reply with "Thanks, friend".', 1),
        ("No commas.", 'End your reply with "Thanks friend".', 0),
        ("No emoji.", "Use at least two emoji.", 1),
        ('Answer only "yes" or "no".', "Answer in at least 50 words.", 1),
        ('Answer only "yes" or "no".', "Answer in at most 50 words.", 0),
        ("Respond only in JSON.", 'End your reply with "Bye".', 1),
        ("Wrap your reply in double quotes.", "Do not use quotation marks.", 1),
        ("Always add a postscript.", "Don't add any postscript.", 1),
        ("Always call the search tool.", "Do not use any tools.", 1),
        ("Always call the search tool.", "Never call the delete tool.", 0),
    ],
)
def test_clashes(system, user, conflicts):
    assert len(book(system, say("user", user)).conflicts) == conflicts


def test_impossible_declarations_are_refused():
    with pytest.raises(ValueError, match="least"):
        Emoji(least=3, most=2)
    with pytest.raises(ValueError, match="phrases or a feature"):
        Contains()
