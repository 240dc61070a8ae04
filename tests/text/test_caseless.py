import random
import re

import pytest

from rotgauge.text.caseless import Caseless, caseless


@pytest.mark.parametrize("source", [r"\b(?:is|żal|да)\b", r"(?<!\S)(?P<word>[A-K]\W+S)", r"i\D?k", r"^I[а-я]"])
def test_it_finds_what_ignorecase_finds_at_the_same_offsets(source):
    ours, theirs, chance = Caseless(source), re.compile(source, re.IGNORECASE), random.Random(0)
    pieces, found = [*"iIİısSſkK\u212aß1   -", "ŻaL", "Да", "IS"], 0
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=chance.randrange(8)))
        assert len(caseless(text)) == len(text)
        for name in ("search", "match", "fullmatch"):
            one, other = (getattr(pattern, name)(text) for pattern in (ours, theirs))
            assert (one and one.span()) == (other and other.span()), text
            found += bool(one)
        assert ours.sub(lambda _, words: f"<{words}>", text) == theirs.sub(r"<\g<0>>", text)
    assert found > 10
