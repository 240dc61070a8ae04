import pytest

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found, png, warnings
from tests.checks.chat_agents import EXCHANGES, SYSTEM, dialogue_of, warned
from tests.checks.image_agents import Agent, newest

CODE = "essential-dropped"
TASK = "Rename the billing module to invoicing everywhere."
POLICY = (
    "Travel policy. Rail is preferred for journeys under five hours. Hotels are refunded up to 140 euros a night. "
    "Taxis need a receipt and a reason. Meals are covered by a daily allowance of 45 euros. "
)
SKILL = (
    "# Releasing\nAlways update the changelog before you tag a release.\nNever push a tag from a dirty working tree."
)


@pytest.mark.parametrize("kept", [2, 100])
def test_the_system_prompt_leaves_with_a_window_or_alone(api, kept):
    session, history = Session(), []
    for n, (question, answer) in enumerate(EXCHANGES[:5]):
        session.send(dialogue_of(api, [*history[-kept:], question], SYSTEM if n < 2 else None), answer)
        history += [question, Say(answer)]
    assert warned(session.records, CODE) == [3]
    assert [record.turn for record in session.records] == [1, 2, 3, 4, 5]
    assert "essential" in session.records[2].truncations


def test_instructions_that_are_not_sent_again_with_a_chain():
    session, first = Session(), Say("Yes.")
    session.send(Dialogue(Api.RESPONSES, SYSTEM).user("Any beds?"), first)
    record = session.send(Dialogue(Api.RESPONSES, previous_response_id=f"resp_{first.id}").user("For two?"))
    assert "send `instructions` with every request" in finding(record, CODE).fix


def test_a_request_for_a_title_has_no_prompt_to_lose(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    session.send(dialogue.user(EXCHANGES[0][0]), EXCHANGES[0][1])
    side = dialogue.copy().user("Give this chat a short name.")
    side.system = None
    assert found(session.send(side)) == {}
    assert session.send(dialogue.user("Thanks.")).turn == 2


def loop(api, start, steps=5, name="grep", output=lambda n, now: f"{n} matches"):
    """A tool loop. `start(n)` gives the system prompt, the opening messages, and how many steps are kept."""
    session, calls = Session(), [ToolCall(name if n == 0 else "grep", {"page": n}) for n in range(steps)]
    for now, call in enumerate(calls):
        system, opening, kept = start(now)
        dialogue = dialogue_of(api, opening, system, tools=sorted({name, "grep"}))
        for n in range(max(now - kept, 0), now):
            dialogue.assistant(Say(calls=(calls[n],))).result(calls[n].id, output(n, now))
        session.send(dialogue, Say(calls=(call,)))
    return session.records


@pytest.mark.parametrize(
    ("start", "turns"),
    [
        (lambda n: (SYSTEM, [TASK] * (n < 3), 2), [4]),
        (lambda n: (SYSTEM, [TASK], 2), []),
        (lambda n: (f"{SYSTEM} The task: {TASK}", [TASK] * (n < 3), 2), []),
        (lambda n: (SYSTEM, ["Begin."] * (n < 3), 2), []),
        (lambda n: (SYSTEM, [TASK if n < 3 else "Summary so far: two folders are done."], 2), []),
    ],
)
def test_the_task_of_a_tool_loop(api, start, turns):
    assert warned(loop(api, start), CODE) == turns


@pytest.mark.parametrize(
    ("name", "masked", "turns"), [("load_skill", 0, [4]), ("Skill", 0, [4]), ("load_skill", 1, []), ("read", 0, [])]
)
def test_a_skill_that_is_pruned(api, name, masked, turns):
    def output(n, now):
        return "[cleared]" if n == masked and now >= 3 else SKILL if n == 0 else f"line {n}\n" * 40

    assert warned(loop(api, lambda n: (SYSTEM, [TASK], 9), name=name, output=output), CODE) == turns


def test_a_skill_that_is_put_back_in_another_wrapping_is_not_lost(api):
    def start(n):
        return SYSTEM, [TASK, *[f"Skills in use:\n{SKILL}"] * (n >= 3)], 2

    records = loop(api, start, name="skill", output=lambda n, now: SKILL if n == 0 else "none")
    assert all(CODE not in found(record) for record in records)


@pytest.mark.parametrize(("with_calls", "turns"), [(0, [3, 5]), (1, []), (9, [])])
def test_the_calls_behind_the_last_answer_but_not_behind_older_ones(api, with_calls, turns):
    session, done = Session(), []
    for question, answer in EXCHANGES[:3]:
        dialogue, call = Dialogue(api, SYSTEM, tools=["look"]), ToolCall("look", {})
        for n, (asked, made, said) in enumerate(done):
            dialogue.user(asked)
            if len(done) - n <= with_calls:
                dialogue.assistant(Say(calls=(made,))).result(made.id, "found")
            dialogue.assistant(said)
        session.send(dialogue.user(question), Say(calls=(call,)))
        session.send(dialogue.result(call.id, "found"), answer)
        done.append((question, call, answer))
    assert warned(session.records, CODE) == turns


WRAPPINGS = [
    lambda question: (SYSTEM, f"<documents><document name='policy'>{POLICY}</document></documents>\n{question}"),
    lambda question: (SYSTEM, f"Context:\n{POLICY}\n\nQuestion: {question}"),
    lambda question: (SYSTEM, f"{question}\n\n{POLICY * 4}"),
    lambda question: (f"{SYSTEM}\n<context>{POLICY * 3}</context>", question),
]


@pytest.mark.parametrize("wrap", WRAPPINGS)
@pytest.mark.parametrize(
    ("follow_up", "again", "is_lost"),
    [("And what about taxis?", False, True), ("And what about taxis?", True, False), ("Thanks, bye.", False, False)],
)
def test_a_document_that_is_sent_with_one_question_only(api, wrap, follow_up, again, is_lost):
    session, question, answer = Session(), "How much may a hotel cost?", "Up to 140 euros."
    system, text = wrap(question)
    session.send(dialogue_of(api, [text], system), answer)
    system, text = wrap(follow_up) if again else (SYSTEM, follow_up)
    record = session.send(dialogue_of(api, [question, Say(answer), text], system))
    assert (record.turn, warnings(record)) == (2, {CODE} if is_lost else set())


@pytest.mark.parametrize(
    ("question", "level"),
    [
        ("What does the file say on meals?", "warning"),
        ("Which daily allowance covers meals?", "warning"),
        ("Why?", None),
    ],
)
def test_a_document_that_slid_out_is_a_notice_until_it_is_asked_about(api, question, level):
    session, history = Session(), []
    for said, answer in [(f"<document>{POLICY}</document> Read it.", "I have read it all."), *EXCHANGES[:3]]:
        session.send(dialogue_of(api, [*history[-4:], said]), answer)
        history += [said, Say(answer)]
    assert [found(record).get(CODE) for record in session.records] == [None, None, None, "info"]
    assert found(session.send(dialogue_of(api, [*history[-4:], question]))).get(CODE) == level


@pytest.mark.parametrize("layout", ["own", "list"])
@pytest.mark.parametrize(
    ("question", "is_lost"),
    [
        ("What was the title of slide 2?", True),
        ("Who is on the first slide?", True),
        ("What was the title of slide 3?", False),
        ("Is that all?", False),
    ],
)
def test_an_image_that_is_asked_about_after_it_slid_out(layout, question, is_lost):
    agent = Agent(Api.CHAT, newest(2), layout)
    for n in range(1, 5):
        agent.say(f"Translate slide {n}.", n)
    assert warnings(agent.say(question)) == ({CODE} if is_lost else set())


@pytest.mark.parametrize(
    ("question", "is_lost"), [("What colour is the car in the photo?", True), ("How do I sell a car?", False)]
)
def test_an_image_that_is_sent_on_its_own_turn_only(api, question, is_lost):
    session, answer = Session(), "It shows a street with one parked car."
    session.send(Dialogue(api, SYSTEM).user("What is this?", [png(1)]), answer)
    record = session.send(dialogue_of(api, ["What is this?", Say(answer), question]))
    assert warnings(record) == ({CODE} if is_lost else set())
