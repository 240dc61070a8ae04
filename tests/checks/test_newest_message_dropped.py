import pytest

from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found, png, warnings
from tests.checks.chat_agents import EXCHANGES, SYSTEM, chat, dialogue_of, warned

CODE = "newest-message-dropped"


@pytest.mark.parametrize(("limit", "turns"), [(2, [4, 5, 6, 7]), (4, [5, 6, 7]), (8, [7]), (12, []), (14, [])])
def test_a_window_that_keeps_its_oldest_warns_and_the_right_one_does_not(api, limit, turns):
    wrong = chat(api, lambda history, question: [*history[:limit], question])
    assert warned(wrong, CODE) == turns
    assert [record.turn for record in wrong if "newest_message" in record.truncations] == turns
    assert all(f"messages[-{limit}:], not messages[:{limit}]" in finding(wrong[n - 1], CODE).fix for n in turns)
    assert not any(map(warnings, chat(api, lambda history, question: [*history[-limit:], question])))


def test_questions_from_one_template_are_not_taken_for_edits(api):
    exchanges = [(f"Where is my parcel number {n} now?", f"Parcel {n} is in depot {n}.") for n in range(6)]
    assert warned(chat(api, lambda history, question: [*history[:4], question], exchanges), CODE) == [5, 6]


@pytest.mark.parametrize(
    ("build", "first", "words"),
    [
        (lambda history, question: [*history, question][:5], 6, "The same 5 messages came again"),
        (lambda history, question: [*history, question][:4], 4, "The same 4 messages came again"),
        (lambda history, question: [*history[:4], question, "Answer as the warden would."], 5, "its oldest 4"),
        (lambda history, question: [*history[:-1], question], 3, "not to store replies"),
        (lambda history, question: [*history[::2], question], 3, "not to store replies"),
        (lambda history, question: [*history[:-1], question, *history[-1:]], 2, "ends on the model's reply"),
        (lambda history, question: [*history[:-2], question], 4, "one exchange late"),
    ],
)
def test_other_ways_to_lose_the_newest(api, build, first, words):
    records = chat(api, build)
    assert warned(records, CODE)[0] == first
    assert words in finding(records[first - 1], CODE).message


def test_tool_calls_between_the_questions_do_not_hide_it(api):
    session, history = Session(), []
    for question, answer in EXCHANGES[:4]:
        dialogue, call = dialogue_of(api, [*history[:2], question], tools=["look"]), ToolCall("look", {})
        if len(history) >= 2:
            session.send(dialogue, Say(calls=(call,)))
            dialogue.result(call.id, "found")
        session.send(dialogue, answer)
        history += [question, Say(answer)]
    assert warned(session.records, CODE) == [6]


@pytest.mark.parametrize(
    "attempts",
    [
        ["Can we bring our dog?"] * 3,
        ["Can we bring our dog?", "Can we bring our big dog?", "Can we bring our two big dogs?", "Can two dogs come?"],
        ["Can we bring our dog?", "Is there a sauna?"],
    ],
)
def test_regenerating_editing_and_rewinding_are_left_alone(api, attempts):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for question, answer in EXCHANGES[:3]:
        session.send(dialogue.user(question), answer)
    for n, question in enumerate(attempts):
        session.send(last := dialogue.copy().user(question), f"Answer {n}.")
    session.send(last.user("Thanks."))
    assert len({record.conversation for record in session.records}) == 1
    assert not any(map(warnings, session.records))


def test_retries_of_a_failed_request_are_left_alone(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    session.send(dialogue.user("Hello there."), "Good morning.")
    dialogue.user("Any beds?")
    assert all(CODE not in found(session.send(dialogue, Say("Busy.", status=429))) for _ in range(6))


def test_many_questions_about_one_document_are_left_alone(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    session.send(dialogue.user("Read the house rules. " + "Boots stay outside. " * 40), "I have read them.")
    assert not any(warnings(session.send(dialogue.copy().user(question), answer)) for question, answer in EXCHANGES)


def test_a_reply_that_is_continued_is_left_alone(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM).user("Describe every route.")
    assert all(CODE not in found(session.send(dialogue, Say(f"Route {n} goes", cut_off=True))) for n in range(4))


@pytest.mark.parametrize("said", [lambda n: ("Go on.", "OK"), lambda n: (f"Note item {n}.", "OK")])
def test_a_right_window_over_stock_phrases_is_left_alone(api, said):
    records = chat(api, lambda history, question: [*history[-4:], question], [said(n) for n in range(8)])
    assert not any(map(warnings, records))


def test_a_late_history_under_a_conversation_header(api):
    headers = {"x-rotgauge-conversation": "one"}
    records = chat(api, lambda history, question: [*history[:-2], question], headers=headers)
    assert [record.turn for record in records] == list(range(1, 8))
    assert warned(records, CODE)


def test_a_question_about_the_lost_exchange_is_not_taken_for_an_edit(api):
    exchanges = [*EXCHANGES[:4], ("So can we bring our dog or not?", "You have not mentioned a dog.")]
    assert warned(chat(api, lambda history, question: [*history[:2], question], exchanges), CODE) == [4, 5]


@pytest.mark.parametrize(("kept", "turns"), [(slice(4), [5, 6, 7]), (slice(-4, None), [])])
def test_a_slice_of_messages_that_differ_only_in_their_images(api, kept, turns):
    session, history = Session(), []
    for n, (_, answer) in enumerate(EXCHANGES):
        dialogue = Dialogue(api, SYSTEM).add(*history[kept]).user("Translate this sign.", [png(n)])
        session.send(dialogue, answer)
        history += dialogue.items[-2:]
    assert warned(session.records, CODE) == turns


def best_of(api, samples):
    """Sends each request as often as `samples` says, and goes on from the first answer."""
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for (question, answer), count in zip(EXCHANGES, samples, strict=False):
        dialogue.user(question)
        for n in range(count):
            session.send(dialogue.copy(), f"{answer} Draft {n}.")
        dialogue.assistant(f"{answer} Draft 0.")
    return warned(session.records, CODE)


@pytest.mark.parametrize(
    ("samples", "turns"),
    [([4] * 4, []), ([8] * 3, []), ([1, 1, 4, 4, 4], [6]), ([1, 1, 2, 1, 5], [9, 10]), ([4, 4, 7], [14, 15])],
)
def test_an_agent_may_sample_a_request_as_often_as_it_has_before(api, samples, turns):
    assert best_of(api, samples) == turns


@pytest.mark.parametrize(
    ("asides", "turns"),
    [
        (["Suggest three follow-up questions.", "Give this chat a title."], []),
        (["Is the guest angry?", "Which team should handle it?"], [4]),
    ],
)
def test_side_requests_after_each_answer_warn_at_most_once(api, asides, turns):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for question, answer in EXCHANGES[:5]:
        session.send(dialogue.user(question), answer)
        for aside in asides:
            session.send(dialogue.copy().user(aside), f"An aside, {len(session.records)}.")
    assert warned(session.records, CODE) == turns
