import pytest

from rotgauge.checks.detectors import buried, failures
from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.size import Entry


def entries(*blocks):
    """User messages of 100 tokens each."""
    return [Entry(n, Message(Role.USER, (block,), n, 0), 100 * n, 100, (100,)) for n, block in enumerate(blocks)]


@pytest.mark.parametrize(("kind", "expected"), [(Kind.TEXT, True), (Kind.TOOL_RESULT, False)])
def test_only_a_users_own_words_are_theirs(kind, expected):
    other, fact = Block(Kind.TEXT, "Go on."), Block(kind, "The key is K-4417.")
    (found,) = buried(entries(other, fact, Block(Kind.TEXT, "What is K-4417?")), 0.6, 5)
    assert (found.term, found.item, found.sentence, found.said_by_user) == ("K-4417", 1, fact.text, expected)


def test_failures_name_their_block():
    texts = ("fine", '{"ok": false}', "Error: no")
    message = Message(Role.USER, tuple(Block(Kind.TOOL_RESULT, text) for text in texts), 0, 0)
    assert [(failure.block, failure.marked) for failure in failures(message)] == [(1, False), (2, True)]
