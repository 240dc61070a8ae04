import pytest

from rotgauge.rules.grammar.spotting import Spotter, is_bare_question

SPOTTER = Spotter(frozenset({"format.plain", "format.json", "quote", "number"}))


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("Use **plain** text.", {"format.plain"}),
        ("Use plain-text.", {"format.plain"}),
        ("Pisz zwykłym tekstem.", {"format.plain"}),
        ("Be plain about the text.", set()),
        ('Say "hi" 2 times (JSON).', {"quote", "number", "format.json"}),
        ("It's the user's.", set()),
    ],
)
def test_spots(text, tags):
    assert SPOTTER.tags_in(text) == tags


@pytest.mark.parametrize("text", ["What is the capital of France?", "Ile kosztuje dostawa?", "Почему небо синее?"])
def test_a_bare_question_is_not_read(text):
    assert is_bare_question(text)


@pytest.mark.parametrize(
    "text",
    ["Can you answer in JSON?", "What is DNS, in one word?", "What is DNS? Be brief.", "What is your answer in JSON?"],
)
def test_a_question_that_may_hold_an_order_is_read(text):
    assert not is_bare_question(text)
