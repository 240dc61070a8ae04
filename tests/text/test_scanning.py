import re

import pytest

from rotgauge.model.hashing import combine, digest
from rotgauge.text.scanning import LONGEST_MATCH, SLICE, cached, matches, pieces, search_prompt


@pytest.mark.parametrize("at", [0, SLICE - 3, SLICE - 1, SLICE, SLICE + 1, SLICE + LONGEST_MATCH - 3, 3 * SLICE])
def test_a_match_is_whole_wherever_it_stands(at):
    pattern, text = re.compile(r"ab{1,9}"), " " * at + "abbbbbab" + " " * 2 * SLICE + "abb"
    assert [m.span() for m in matches(pattern, text)] == [m.span() for m in pattern.finditer(text)]


@pytest.mark.parametrize("length", [2**18 - 1, 2**18, 2**18 + 1, 2**20])
def test_a_long_text_has_the_hash_of_its_bytes(length):
    text = ("aż\ud83d\ude00" * length)[:length]
    assert combine(text) == digest(text) == digest(text.encode("utf-8", "surrogatepass"))


@pytest.mark.parametrize("gap", ["\n", "\n\n", " "])
def test_a_cached_search_finds_the_first_match_wherever_it_stands(gap):
    pattern, lines = re.compile(r"^a\s+b$|, a b", re.MULTILINE), [f"This is line number {n}," for n in range(400)]
    assert search_prompt(pattern, gap.join(lines)) is None
    for at in range(1, 400, 3):
        text = gap.join([*lines[:at], "a", "b", *lines[at:], "a", "b"])
        assert search_prompt(pattern, text).span() == pattern.search(text).span()


def test_only_the_piece_that_changed_is_worked_on_again():
    worked = []
    for clock in ("9:59", "10:00"):
        text = "\n\n".join([clock, *(f"Paragraph {n} " + "of words " * 60 for n in range(30))])
        before = len(worked)
        for start, end in pieces(text):
            cached(worked.append, text[start:end])
    assert ("".join(worked[:before]), before) == (text.replace("10:00", "9:59"), 10)
    assert [piece[:5] for piece in worked[before:]] == ["10:00"]
