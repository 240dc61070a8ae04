"""Which requests belong together, and what kind of step each is."""

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.model.turn import Step
from rotgauge.scripted import Say, ToolCall, render
from tests.builders import NOT_GEMINI, Dialogue, Session, found, png

SYSTEM = "You are the support agent of a parcel service. Look up orders before you answer, and stay polite."
PLANNER = "Break the customer's goal into numbered steps. Never carry them out yourself."
SUMMARY = (
    "The customer asked about orders 1 to 6 and was told where each one is.\n"
    "Order 4 is late, and a refund of the shipping fee was promised for it."
)


def answer(n, topic="order"):
    return f"I looked into {topic} {n}: it left the depot on Monday and should arrive within {n} days."


def talk(session, dialogue, turns, topic="order", start=1, **call):
    return [
        session.send(dialogue.user(f"Where is {topic} {n}?"), answer(n, topic), **call)
        for n in range(start, start + turns)
    ][-1]


def place(record):
    return record.conversation, record.turn


def step(session, dialogue, **call):
    turn = session.engine.begin(session.engine.read(dialogue.call(**call))).turn
    return turn.conversation, turn.change.step


def test_a_growing_history_is_one_conversation(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    talk(session, dialogue, 2)
    call = ToolCall("find", {"order": 3})
    session.send(dialogue.user("And order 3?"), Say("Let me look.", (call,)))
    session.send(dialogue.result(call.id, "shipped"), "It has shipped.")
    assert [place(record) for record in session.records] == [(session.records[0].conversation, n) for n in (1, 2, 3, 4)]


def test_the_new_entries_start_at_the_last_reply(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    talk(session, dialogue, 2)
    turn = session.engine.begin(session.engine.read(dialogue.user("Thanks.").call())).turn
    assert [entry.message.text for entry in turn.entries[turn.change.first_new :]] == [answer(2), "Thanks."]


def test_requests_without_their_replies_still_link(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    first = session.send(dialogue.user("Hello"), None)
    assert place(session.send(dialogue.assistant("Hi").user("Bye"), None)) == (first.conversation, 2)


def test_a_system_prompt_alone_links_nothing(api):
    session = Session()
    first, second = (session.send(Dialogue(api, SYSTEM).user(text)) for text in ("Hello", "Good morning"))
    assert first.conversation != second.conversation


def test_shared_examples_link_nothing(api):
    session = Session()
    examples = Dialogue(api, SYSTEM).user("Where is order 1?").assistant(answer(1)).user("And 2?").assistant(answer(2))
    records = [session.send(examples.copy().user(f"And {n}?"), answer(n)) for n in range(3, 8)]
    assert len({record.conversation for record in records}) == 5


def test_stock_replies_link_nothing(api):
    session = Session()
    first = session.send(Dialogue(api, SYSTEM).user("Cancel order 1.").assistant("OK").user("yes"), "OK")
    other = Dialogue(api, SYSTEM).user("Resend order 2.").assistant("OK").user("yes").assistant("OK").user("Thanks")
    assert session.send(other).conversation != first.conversation


@pytest.mark.parametrize("same_replies", [True, False])
@pytest.mark.parametrize("api", NOT_GEMINI)
def test_parallel_runs_of_one_task_stay_apart(api, same_replies):
    session = Session()
    runs = [Dialogue(api, SYSTEM).user("Audit the orders.") for _ in range(12)]
    seen = [set() for _ in runs]
    for turn in range(1, 5):
        for n, run in enumerate(runs):
            call = ToolCall("find", {"page": turn}, f"call_{turn}" if same_replies else f"call_{n}_{turn}")
            record = session.send(run, Say(calls=(call,)))
            run.result(call.id, f"page {turn} as run {n} saw it")
            assert record.turn == turn
            # Until their results differ, nothing can tell identical runs apart.
            if turn > 1 or not same_replies:
                seen[n].add(record.conversation)
    assert all(len(ids) == 1 for ids in seen)
    assert len(set.union(*seen)) == len(runs)


def test_a_call_id_that_recurs_in_another_run_links_nothing(api):
    session, call = Session(), ToolCall("list_files", {}, "call_1")
    first = session.send(Dialogue(api, SYSTEM).user("Fix the build."), Say(calls=(call,)))
    other = Dialogue(api, SYSTEM).user("Write the manual.").assistant(Say(calls=(call,))).result(call.id, "a.md")
    assert session.send(other).conversation != first.conversation


@pytest.mark.parametrize("headers", [{}, {"x-rotgauge-conversation": "one"}, {"session-id": "one"}])
def test_a_hand_off_is_a_conversation_of_its_own(api, headers):
    session, dialogue = Session(), Dialogue(api, SYSTEM, tools=["find"])
    main = talk(session, dialogue, 2, headers=headers)
    planner = dialogue.copy()
    planner.system, planner.tools = PLANNER, ()
    assert session.send(planner.user("Plan it."), "1. Look.", headers=headers).conversation != main.conversation
    assert step(session, dialogue.user("Go on."), headers=headers) == (main.conversation, Step.GREW)


@pytest.mark.parametrize("header", ["x-rotgauge-conversation", "x-session-id"])
def test_a_subagent_with_its_parents_prompt_and_id_is_apart(api, header):
    session, parent, headers = Session(), Dialogue(api, SYSTEM), {header: "one"}
    talk(session, parent, 1, headers=headers)
    call = ToolCall("delegate", {"task": "Count the parcels."})
    main = session.send(parent.user("Count them."), Say(calls=(call,)), headers=headers)
    child = session.send(Dialogue(api, SYSTEM).user("Count the parcels."), "Nine.", headers=headers)
    assert child.conversation != main.conversation
    assert step(session, parent.result(call.id, "Nine."), headers=headers) == (main.conversation, Step.GREW)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Be helpful. Today is Monday, 5 May 2025.", "Be helpful. Today is Tuesday, 6 June 2026."),
        (SYSTEM, SYSTEM + " Always answer in Polish, whichever language the customer writes in."),
    ],
)
def test_a_prompt_that_changes_a_little_is_the_same_conversation(api, before, after):
    session, dialogue = Session(), Dialogue(api, before)
    first = talk(session, dialogue, 2)
    dialogue.system = after
    assert place(session.send(dialogue.user("Thanks."))) == (first.conversation, 3)


def test_a_failed_request_repeated_is_the_same_turn(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for turn in (1, 2):
        failed = session.send(dialogue.user(f"Question {turn}"), Say("Slow down.", status=429))
        assert place(session.send(dialogue, answer(turn))) == place(failed) == (session.records[0].conversation, turn)


def test_an_answered_request_repeated_is_a_new_sample(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    talk(session, dialogue, 1)
    first = session.send(dialogue.user("Again?"), "One way.", keep=False)
    assert place(session.send(dialogue, "Another way.", keep=False)) == (first.conversation, 3)
    assert step(session, dialogue.assistant("One way.").user("Fine.")) == (first.conversation, Step.GREW)


@pytest.mark.parametrize("then", ["retry", "sample", "cut"])
def test_a_run_that_began_alike_and_stopped_takes_over_no_other(api, then):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    talk(session, dialogue, 5)
    talk(session, Dialogue(api, SYSTEM), 1)
    reply = Say("Slow down.", status=429) if then == "retry" else answer(6)
    last = session.send(dialogue.user("And order 6?"), reply, keep=then == "cut")
    if then == "cut":
        del dialogue.user("More").items[2:6]
    assert session.send(dialogue).conversation == last.conversation


def test_masked_tool_output_and_cache_markers_change_nothing():
    session, dialogue = Session(), Dialogue(Api.MESSAGES, SYSTEM)
    dialogue.add({"role": "user", "content": [{"type": "text", "text": "Go", "cache_control": {"type": "ephemeral"}}]})
    first = session.send(dialogue.tool("find", "a long result"), "OK")
    dialogue.items[0]["content"] = "Go"
    dialogue.items[2]["content"][0]["content"] = "[cleared]"
    assert step(session, dialogue.user("More")) == (first.conversation, Step.GREW)


def test_a_note_that_moves_to_the_last_message_is_no_loss(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for n in range(1, 5):
        sent = dialogue.copy().user(f"Where is order {n}?\nRemember the source.")
        turn = session.engine.begin(session.engine.read(sent.call()))
        session.engine.finish(turn, RawResponse(status=200, body=render(api, Say(answer(n) * 3))[0]))
        dialogue.user(f"Where is order {n}?").assistant(answer(n) * 3)
        assert (turn.turn.number, turn.turn.change.step) == (n, Step.GREW if n > 1 else Step.FIRST)


def test_a_sliding_window_shrinks(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    last = talk(session, dialogue, 4)
    del dialogue.items[:4]
    turn = session.engine.begin(session.engine.read(dialogue.user("More").call())).turn
    assert (turn.conversation, turn.change.step, turn.change.removed) == (last.conversation, Step.SHRANK, 4)


def test_a_window_of_one_short_exchange_slides(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for n in range(1, 7):
        del dialogue.items[:-2]
        assert place(session.send(dialogue.user(f"Order {n}?"), "ok")) == (session.records[0].conversation, n)


def test_a_summary_with_a_kept_tail_shrinks(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    last = talk(session, dialogue, 6)
    dialogue.items[:-2] = [{"role": "user", "content": SUMMARY}]
    assert step(session, dialogue.user("More")) == (last.conversation, Step.SHRANK)


@pytest.mark.parametrize("asked", ["in the conversation", "under another prompt", "with a transcript"])
def test_a_summary_that_passed_through_links_what_follows(api, asked):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    last = talk(session, dialogue, 6)
    request = dialogue.copy().user("Summarise the conversation.")
    if asked != "in the conversation":
        request.system = "You condense transcripts."
    if asked == "with a transcript":
        request.items = []
        request.user("".join(f"[User]: Order {n}?\n[Assistant]: {answer(n)}\n" for n in range(1, 7)))
    session.send(request, SUMMARY)
    fresh = Dialogue(api, SYSTEM).user(f"Here is a summary so far: <summary>{SUMMARY}</summary> Go on.")
    assert step(session, fresh) == (last.conversation, Step.SHRANK)


def test_a_conversation_with_replies_of_its_own_only_quotes_that_summary(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    last = talk(session, dialogue, 6)
    session.send(dialogue.user("Summarise the conversation."), SUMMARY)
    other = Dialogue(api, SYSTEM).user(f"Here is a summary so far: <summary>{SUMMARY}</summary> Go on.")
    for number in range(40, 43):
        other.assistant(answer(number)).user(f"And order {number + 1}?")
    conversation, kind = step(session, other)
    assert (conversation == last.conversation, kind) == (False, Step.FIRST)


def test_a_rewind_is_a_branch(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    last = talk(session, dialogue, 30)
    del dialogue.items[4:]
    assert step(session, dialogue.user("Let us try something else.")) == (last.conversation, Step.BRANCHED)


def test_shared_images_link_requests_without_history(api):
    session = Session()
    for n in range(1, 7):
        images = [png(i) for i in range(1, n + 1)][-3:]
        record = session.send(Dialogue(api, SYSTEM).user(f"Translate slide {n}.", images), f"Slide {n}")
        assert place(record) == (session.records[0].conversation, n)


@pytest.mark.parametrize("kept", [slice(3), slice(-3, None)])
def test_runs_over_the_same_images_without_history_stay_apart(api, kept):
    session = Session()
    for _ in range(3):
        for n in range(1, 7):
            images = [png(i) for i in range(1, n + 1)][kept]
            record = session.send(Dialogue(api, SYSTEM).user(f"Translate slide {n}.", images))
            assert place(record) == (session.records[-n].conversation, n)


@pytest.mark.parametrize("headers", [{}, {"x-rotgauge-conversation": "one"}])
@pytest.mark.parametrize(("kept", "lost"), [(slice(3), [7, 9]), (slice(-3, None), [])])
def test_images_link_tool_loops_that_each_start_afresh(api, headers, kept, lost):
    session = Session()
    for n in range(1, 6):
        dialogue = Dialogue(api, SYSTEM).user("Translate this slide.", [png(i) for i in range(1, n + 1)][kept])
        call = ToolCall("glossary", {})
        session.send(dialogue, Say(calls=(call,)), headers=headers)
        record = session.send(dialogue.result(call.id, "No terms."), headers=headers)
        assert place(record) == (session.records[0].conversation, 2 * n)
    assert [record.turn for record in session.records if "newest-image-dropped" in found(record)] == lost


def test_another_run_of_a_tool_loop_on_one_image_is_apart(api):
    session = Session()
    for _ in range(2):
        dialogue, call = Dialogue(api, SYSTEM).user("Translate this slide.", [png(1)]), ToolCall("glossary", {})
        session.send(dialogue, Say(calls=(call,)))
        session.send(dialogue.result(call.id, "No terms."))
    assert [record.turn for record in session.records] == [1, 2, 1, 2]


def test_the_header_links_what_nothing_else_does_and_keeps_others_apart(api):
    session, one = Session(), {"x-rotgauge-conversation": "one"}
    first = session.send(Dialogue(api, SYSTEM).user("Hello"), headers=one)
    dialogue = Dialogue(api, SYSTEM).user("Something else")
    assert place(session.send(dialogue, answer(1), headers=one)) == (first.conversation, 2)
    other = session.send(dialogue.user("More"), headers={"x-rotgauge-conversation": "two"})
    assert other.conversation != first.conversation


def test_agents_are_apart(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    assert talk(session, dialogue, 2, agent="a").conversation != talk(session, dialogue, 1, agent="b").conversation


def test_another_credential_needs_the_whole_last_turn(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    old, new = ({"authorization": f"Bearer {name}-0123456789"} for name in ("old", "new"))
    last = talk(session, dialogue, 3, headers=old)
    guess = dialogue.copy()
    guess.items.pop()
    assert session.send(guess.assistant("A guess.").user("More"), headers=new).conversation != last.conversation
    assert place(session.send(dialogue.user("More"), headers=new)) == (last.conversation, 4)


class Shelf:
    """An archive that holds what the reports gave it."""

    def __init__(self, *conversations):
        self.kept = {conversation.id: conversation for conversation in conversations}

    def find(self, marks):
        return [conversation for conversation in self.kept.values() if set(conversation.marks) & set(marks)]

    def is_deleted(self, conversation_id):
        return False

    def load(self, conversation_id):
        return self.kept.get(conversation_id)


def test_a_conversation_carries_on_from_the_archive(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    last = talk(session, dialogue, 3)
    assert place(talk(Session(Shelf(session.report.conversation)), dialogue, 1)) == (last.conversation, 4)


def test_memory_keeps_only_the_latest_conversations():
    session = Session(cache_bytes=200_000)
    dialogues = [Dialogue(Api.CHAT, SYSTEM).user(f"Task {n}") for n in range(50)]
    for dialogue in dialogues:
        session.send(dialogue)
    assert [session.send(dialogues[n].user("More")).turn for n in (49, 0)] == [2, 1]


def continuing(say, text):
    return Dialogue(Api.RESPONSES, SYSTEM, previous_response_id=f"resp_{say.id}").user(text)


def test_a_providers_chain_adds_up_to_the_whole_history():
    session, first, second = Session(), Say(answer(1)), Say(answer(2))
    whole = Dialogue(Api.RESPONSES, SYSTEM).user("Order 1?")
    start = session.send(whole, first)
    session.send(continuing(first, "Order 2?"), second)
    third = session.send(continuing(second, "Order 3?"))
    expected = Session().send(whole.user("Order 2?").assistant(second).user("Order 3?"))
    assert (place(third), third.partial, third.tokens) == ((start.conversation, 3), False, expected.tokens)


def test_a_chain_whose_start_was_not_seen_is_partial():
    session, second = Session(), Say(answer(2), input_tokens=9000)
    first = session.send(continuing(Say(), "Order 2?"), second)
    later = session.send(continuing(second, "Order 3?"))
    assert (first.partial, first.tokens.reported) == (True, 9000)
    assert (place(later), later.partial) == ((first.conversation, 2), True)


def test_a_chain_carries_on_after_a_restart_as_partial():
    session, first = Session(), Say(answer(1))
    start = session.send(Dialogue(Api.RESPONSES, SYSTEM).user("Order 1?"), first)
    later = Session(Shelf(session.report.conversation)).send(continuing(first, "Order 2?"))
    assert (place(later), later.partial) == ((start.conversation, 2), True)


@pytest.mark.parametrize(("reported", "partial"), [(35, False), (5000, True)])
def test_usage_shows_whether_a_stored_conversation_began_here(reported, partial):
    session = Session()
    for n in (1, 2):
        dialogue = Dialogue(Api.RESPONSES, SYSTEM, conversation="conv_1").user(f"Order {n}?")
        record = session.send(dialogue, Say(answer(n), input_tokens=reported * n))
        assert (place(record), record.partial) == ((session.records[0].conversation, n), partial)


def test_identical_reruns_that_add_their_own_tool_calls_stay_apart(api):
    session = Session()
    for _ in range(3):
        dialogue = Dialogue(api, "Help the port.").user("Which berth is free?")
        for day in range(4):
            session.send(dialogue, "Berth four is free.")
            call = ToolCall("ships", {"day": day}, id=f"c{day}")
            dialogue.user(f"And on day {day}?").assistant(Say(calls=(call,))).result(call.id, f"rows {day}")
    assert [record.turn for record in session.records] == [1, 2, 3, 4] * 3
    assert len({record.conversation for record in session.records}) == 3
