import pytest

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, png, warnings
from tests.checks.chat_agents import EXCHANGES, SYSTEM, chat, warned

CODE = "history-duplicated"


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda history, question: [*history, *history, question], "extra copies"),
        (lambda history, question: [*history, *history[-1:], question], "extra copies of 1 message"),
        (lambda history, question: [*history, question, question], "in the request twice"),
    ],
)
def test_messages_that_come_twice(api, build, words):
    records = chat(api, build)
    assert warned(records, CODE)[0] == 2
    assert words in finding(records[1], CODE).message


@pytest.mark.parametrize(("every", "turns"), [(1, [3, 4, 5, 6, 7]), (3, [])])
def test_a_system_prompt_that_is_added_on_every_turn_but_not_as_a_reminder(every, turns):
    session, dialogue = Session(), Dialogue(Api.CHAT)
    for n, (question, answer) in enumerate(EXCHANGES):
        dialogue.add(*[{"role": "system", "content": SYSTEM}] * (n % every == 0))
        session.send(dialogue.user(question), answer)
    assert warned(session.records, CODE) == turns


@pytest.mark.parametrize(
    ("attach", "turns"), [(range, [3, 4, 5]), (lambda n: [0, n], []), (lambda n: [n - 1, n], []), (lambda n: [0], [])]
)
def test_images_that_pile_up_but_not_a_reference_or_a_pair(api, attach, turns):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for n, (question, answer) in enumerate(EXCHANGES[:5], 1):
        session.send(dialogue.user(question, [png(k) for k in attach(n)]), answer)
    assert warned(session.records, CODE) == turns


def test_words_that_really_recur_are_left_alone(api):
    records = chat(api, lambda history, question: [*history, question], [EXCHANGES[0], EXCHANGES[1]] * 3)
    assert warned(records, CODE) == []


def test_a_stock_acknowledgement_and_placeholders_are_left_alone(api):
    def with_acknowledgements(history, question):
        return [part for m in [*history, question] for part in ([m] if isinstance(m, Say) else ["Hm.", Say("OK."), m])]

    def with_placeholders(history, question):
        old = Say("[An earlier answer was removed here to save some room.]")
        return [*(old if isinstance(m, Say) else m for m in history[:-2]), *history[-2:], question]

    assert not any(map(warnings, chat(api, with_acknowledgements) + chat(api, with_placeholders)))


def test_the_same_reply_on_a_turn_that_was_not_seen_is_left_alone(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    session.send(dialogue.user("Book Friday."), "Done.")
    assert session.send(dialogue.user("Book Monday.").assistant("Done.").user("Thanks.")).findings == ()
