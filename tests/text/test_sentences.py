import pytest

from rotgauge.text.sentences import around, spans, split


@pytest.mark.parametrize(
    "sentences",
    [
        ['Be kind, e.g. say "Hi. Welcome."', "Then stop.", "**Be brief.**", "Go."],
        ["Never run `git add . && git push`.", "Use `ruff check .` First."],
        ["Use max. 40 words.", "Set the max.", "Wait... and see!", "Why?"],
        ["Edit a.py, np. tak.", "Это 5 тыс. рублей."],
    ],
)
def test_quotations_code_and_abbreviations_stay_whole(sentences):
    assert split(" ".join(sentences)) == sentences


def test_a_line_break_ends_a_sentence_and_the_spans_cover_the_text():
    text = "One\n\nTwo. Three"
    assert split(text) == ["One", "Two.", "Three"]
    assert "".join(text[start:end] for start, end in spans(text)) == text


@pytest.mark.parametrize(("reach", "found"), [(100, " The code is K7 today."), (3, "is K7 ")])
def test_the_sentence_around_an_index(reach, found):
    text = "Hello. The code is K7 today. Bye."
    start, end = around(text, text.index("K7"), reach)
    assert text[start:end] == found
