"""The sentences that the first release's docs and tests give as rules, with the ids that it stored for them."""

import json
from pathlib import Path

import pytest

from rotgauge.model.rules import Rulebook
from rotgauge.rules import Declared
from rotgauge.settings import Settings

RELEASED = json.loads(Path(__file__).with_name("released_rules.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("sentence", RELEASED)
def test_a_released_sentence_loads_as_the_same_rule(sentence):
    book = Declared(Settings(rules={"mine": sentence})).added_to(Rulebook(), [])
    # The release left "Never delete files" untested, and it is now a rule about actions.
    rules = [rule for rule in book.rules if not (rule.kind == "action" and sentence.endswith("Never delete files."))]
    assert [rule.id for rule in rules] == RELEASED[sentence]
