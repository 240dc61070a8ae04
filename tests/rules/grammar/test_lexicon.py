import pytest

from rotgauge.rules.grammar import tags_in, tokenise
from rotgauge.rules.grammar.lexicon import LANGUAGES, SHORTEST_STEM, lexicon
from rotgauge.rules.registry import KINDS


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_entry_can_match(language):
    for entry in lexicon(language).entries:
        assert not set(entry) & set("()|-"), entry
        assert all(len(word) > SHORTEST_STEM for word in entry.split() if word.endswith("*")), entry


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_kind_has_words_in_every_language(language):
    tags = set().union(*lexicon(language).entries.values())
    assert [kind.name for kind in KINDS if kind.cues and not kind.cues & tags] == []


def test_a_phrase_and_a_quote_are_one_token_each():
    language, tokens = tokenise("Pisz zwykłym tekstem: „Dzień dobry”")
    assert language == "pl"
    assert [token.text for token in tokens] == ["pisz", "zwykłym tekstem", ":", "„dzień dobry”"]
    assert tokens[1].under("format") == "plain"
    assert "format.plain" in tags_in("Pisz zwykłym tekstem")
