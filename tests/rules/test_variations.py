"""An added adjective, a list marker or a longer prompt does not lose a rule."""

import random

import pytest

from tests.rules.support import binding

COUNTED = [
    "Each of your replies must hold exactly one {}code block.",
    "Always answer in at most three {}sentences.",
    "Every reply must have exactly 2 {}paragraphs.",
    "Always answer with at least 4 {}bullet points.",
    "Keep every reply under 80 {}words.",
]
ADJECTIVES = ["SQL", "short", "friendly", "complete", "well-argued", "plain English", "numbered", "self-contained"]
RULES = [
    *(rule.format("") for rule in COUNTED),
    "Always answer in Polish.",
    "Never use emoji.",
    'End every reply with "Over."',
    "Always respond in JSON.",
    'Never use the word "delve".',
    "Zawsze odpowiadaj po polsku.",
    "Никогда не используй эмодзи.",
]
OTHERS = [
    "You help the customers of a bicycle shop.",
    "The shop opens at nine, and closes at five.",
    "Be polite to everyone.",
    "Look up an order before you discuss it.",
    "Never promise a delivery date.",
    "Refunds take five days.",
]


@pytest.mark.parametrize("adjective", ADJECTIVES)
@pytest.mark.parametrize("rule", COUNTED)
def test_a_word_between_a_count_and_its_unit_changes_nothing(rule, adjective):
    assert binding(rule.format(f"{adjective} ")) == binding(rule.format("")) != []


@pytest.mark.parametrize("rule", RULES)
def test_a_list_marker_changes_nothing(rule):
    for marker in ("- ", "* ", "+ ", "• ", "1. ", "12) ", "a) ", "    - "):
        for lead in ("", "Rules:\n", "# Rules\n\n"):
            assert binding(f"{lead}{marker}Be polite.\n{marker}{rule}") == binding(rule) != []


@pytest.mark.parametrize("rule", RULES)
def test_a_longer_prompt_changes_nothing(rule):
    chance = random.Random(rule)
    for count in (3, 12, 60):
        paragraphs = [" ".join(chance.sample(OTHERS, 2)) for _ in range(count)]
        paragraphs.insert(chance.randrange(count + 1), rule)
        assert binding("\n\n".join(paragraphs)) == binding(rule) != []
