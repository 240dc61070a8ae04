import pytest

from rotgauge.conversations.ledger.decisions import own_words
from rotgauge.model.context import Block, Kind, Message, Role

TEXT = "One ```code\n``` two\n> quoted\nthree > four <system-reminder>a\nnote</system-reminder>five ```open"


@pytest.mark.parametrize("length", [200, 99_999, 100_000, 100_001])
def test_code_quotations_and_notes_are_left_out_at_any_length(length):
    message = Message(Role.USER, (Block(Kind.TEXT, TEXT.ljust(length, "x")),), 0, length)
    assert own_words(message) == "One  two\n\nthree > four five"
