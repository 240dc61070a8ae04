import pytest

from rotgauge.rules.grammar import quantity_before, tokenise


def quantity(text):
    tokens = tokenise(text)[1]
    return quantity_before(tokens, next(at for at, token in enumerate(tokens) if token.has("unit")))


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        ("exactly 3 words", 3, 3),
        ("at least twenty-five words", 25, None),
        ("more than 1,000 words", 1001, None),
        ("fewer than a hundred words", 0, 99),
        ("no more than two hundred and fifty words", 0, 250),
        ("300+ words", 300, None),
        ("5 or fewer short sentences", 0, 5),
        ("50 words max", 0, 50),
        ("3-5 words", 3, 5),
        ("3–5 words", 3, 5),
        ("two or three words", 2, 3),
        ("between 50 and 100 words", 50, 100),
        ("page 2 and 7 words", 7, 7),
        ("od dwóch do pięciu zdań", 2, 5),
        ("nie więcej niż sto dwadzieścia słów", 0, 120),
        ("не менее чем из трёхсот слов", 300, None),
        ("до 2 000 символов", 0, 2000),
    ],
)
def test_reads(text, least, most):
    found = quantity(text)
    assert (found.least, found.most) == (least, most)


@pytest.mark.parametrize("text", ["words", "the words", "2.5 words", "version 1.2.3 words"])
def test_finds_none(text):
    assert quantity(text) is None
