import pytest

from rotgauge.conversations.ledger.decisions import settled_in
from rotgauge.model.context import Block, Kind, Message, Role


def topics(text, role=Role.USER):
    return [settled.topic for settled in settled_in(Message(role, (Block(Kind.TEXT, text),), 0, len(text)))]


@pytest.mark.parametrize("role", [Role.USER, Role.ASSISTANT])
@pytest.mark.parametrize(
    "text",
    [
        "amounts are in PLN",
        "Note: all timestamps are stored in UTC, as before.",
        "Understood, prices will be in euros.",
        "We'll go with the blue theme.",
        "Decision: the deadline is 15 March.",
        "Wszystkie kwoty podajemy w złotych.",
        "Ustalamy, że limit wynosi 500.",
        "Суммы указаны в PLN.",
        "Договорились, что срок — 15 марта.",
    ],
)
def test_a_decision(text, role):
    assert topics(text, role) == ["decision"]


@pytest.mark.parametrize(
    "text",
    [
        "Are the amounts in PLN?",
        "If amounts are in PLN, convert them.",
        "The amounts are not in PLN.",
        "The bug is in API code.",
        "The weather is nice.",
        "Use grep to find it.",
        "Let's also Migrate to AudioWorklet",
        "The colour #000cc failed.",
        "```\namounts are in PLN\n```",
        "Czy kwoty są w PLN",
        "Dates follow ISO-8601 there.",
        "Check A-101, A-102, A-103 and A-104.",
    ],
)
def test_a_near_miss(text):
    assert topics(text) == []


@pytest.mark.parametrize("text", ["The total is 512.", "Let's use `grep` for this.", "I found ORD-55120."])
def test_what_the_assistant_reports_or_does_next_settles_nothing(text):
    assert topics(text, Role.ASSISTANT) == []
