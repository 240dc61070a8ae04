import random
from types import SimpleNamespace

import pytest

from rotgauge.rules import book
from rotgauge.rules.book import MOST_STATED, _bounded
from rotgauge.text.caching import SizedCache
from tests.rules.support import say, whole_book


@pytest.mark.parametrize(("over", "gone"), [(-1, []), (0, []), (1, [5]), (2, [5, 9]), (3, [5, 9, 302])])
def test_past_orders_go_before_the_middle(over, gone):
    stated = [SimpleNamespace(number=number, expired=number in (5, 9)) for number in range(MOST_STATED + over)]
    kept = _bounded(dict(enumerate(stated)))
    assert [place.number for place in stated if place.number not in kept] == gone


@pytest.mark.parametrize("seed", range(12))
def test_leaving_out_old_messages_early_changes_no_rule(seed, monkeypatch):
    chance = random.Random(seed)
    said = [
        "Answer in French.",
        "This time answer in JSON.",
        "Update table_{}.",
        *["Never touch table_{}."] * (seed % 4),
    ]
    messages = ["Always answer in English."]
    for number in range(60):
        messages += say("user", " ".join(chance.choices(said, k=2)).format(number, -number)), say("assistant", "Done.")
    messages.append(say("user", "Answer in German."))
    monkeypatch.setattr(book, "MOST_STATED", 12)
    monkeypatch.setattr(book, "_RESOLVED", SizedCache())
    reached, within_reach = [], book._within_reach
    monkeypatch.setattr(book, "_within_reach", lambda *given: reached.append(within_reach(*given)) or reached[-1])
    quick = whole_book(*messages)
    monkeypatch.setattr(book, "_within_reach", lambda stating, _: dict(stating))
    assert whole_book(*messages) == quick
    assert len(reached[0]) < 35
