import pytest

from rotgauge.scripted.replies import Say
from tests.builders import finding, warnings
from tests.checks.chat_agents import chat, warned

CODE = "history-order"
NOTE = "Remember that the hut closes in October."


@pytest.mark.parametrize(
    ("build", "first", "words"),
    [
        (lambda history, question: [*history[::-1][:4], question], 2, "newest first"),
        (lambda history, question: [*history, question][::-1], 2, "newest first"),
        (lambda history, question: [*sorted(history, key=lambda m: isinstance(m, Say)), question], 3, "another order"),
    ],
)
def test_a_history_out_of_order(api, build, first, words):
    records = chat(api, build)
    assert warned(records, CODE) == list(range(first, 8))
    assert words in finding(records[first - 1], CODE).message
    assert len({record.conversation for record in records}) == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda history, question: [*history, question, NOTE],
        lambda history, question: [*history, NOTE, question],
        lambda history, question: [*history[:-2], NOTE, *history[-2:], question],
    ],
)
def test_a_note_that_moves_is_left_alone(api, build):
    assert not any(map(warnings, chat(api, build)))


def test_a_reversed_window_counts_only_the_messages_that_left(api):
    records = chat(api, lambda history, question: [*history[::-1][:4], question])
    assert "dropped 2 earlier messages" in finding(records[4], "history-compacted").message
