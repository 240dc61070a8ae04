import re

import pytest

from rotgauge.model.hashing import combine, digest
from rotgauge.text.scanning import LONGEST_MATCH, SLICE, matches


@pytest.mark.parametrize("at", [0, SLICE - 3, SLICE - 1, SLICE, SLICE + 1, SLICE + LONGEST_MATCH - 3, 3 * SLICE])
def test_a_match_is_whole_wherever_it_stands(at):
    pattern, text = re.compile(r"ab{1,9}"), " " * at + "abbbbbab" + " " * 2 * SLICE + "abb"
    assert [m.span() for m in matches(pattern, text)] == [m.span() for m in pattern.finditer(text)]


@pytest.mark.parametrize("length", [2**18 - 1, 2**18, 2**18 + 1, 2**20])
def test_a_long_text_has_the_hash_of_its_bytes(length):
    text = ("aż\ud83d\ude00" * length)[:length]
    assert combine(text) == digest(text) == digest(text.encode("utf-8", "surrogatepass"))
