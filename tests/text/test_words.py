from hypothesis import given
from hypothesis import strategies as st

from rotgauge.text.words import WORD, words_in


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_path_finds_the_same_words(text):
    assert words_in(text) == WORD.findall(text.lower())
