import pytest

from rotgauge.rules.grammar.spotting import Spotter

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
