import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotgauge.text.words import WORD, stems, words_in


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_path_finds_the_same_words(text):
    assert words_in(text) == WORD.findall(text.lower())


@pytest.mark.parametrize("forms", ["invoice invoices", "faktura faktury fakturę", "заказ заказы заказов"])
def test_inflected_forms_share_a_stem(forms):
    assert len(stems(forms)) == 1
